"""Tiny seeded networks, for tests that need a network but not a good one."""

import random

import numpy as np
import torch

from chatbots.networks.batch import Example
from chatbots.networks.config import NetworkConfig
from chatbots.networks.storage import Model, build_network
from chatbots.networks.vocabulary import END, Vocabulary

FACTS = [
    "i have a dog.",
    "i teach music.",
    "my garden is full of beans.",
    "i swim.",
    "i collect xylophones.",
    "we live by the sea.",
    "i bake bread for a living.",
]
CHAT = [
    ("", "hello there!"),
    ("what do you do?", "i teach music and collect xylophones"),
    ("any pets?", "a dog, by the name of zorblax"),
    ("nice", "🙂"),
]
VARIANTS = [
    ("seq2seq", False),
    ("profile_memory", False),
    ("profile_memory", True),
    ("profile_memory_plus", False),
    ("profile_memory_plus", True),
    ("profile_mixture", False),
]
LISTENERS = VARIANTS[1:]


def tiny_model(kind, input_feeding=False, seed=0, filler_words=0):
    texts = [*FACTS, *(text for pair in CHAT for text in pair), "shit shit"]
    words = Vocabulary.from_texts(texts).words
    words = [word for word in words if word not in ("xylophones", "zorblax", "teach")]
    words += [f"word{number}" for number in range(filler_words)]
    rare = ["teach"] if kind == "profile_mixture" else []
    config = NetworkConfig(
        kind=kind,
        vocabulary_size=len(words),
        embedding_size=8,
        hidden_size=12,
        tied_output=not input_feeding,
        input_feeding=input_feeding,
        lexicon_size=len(words) + len(rare) if rare else 0,
    )
    torch.manual_seed(seed)
    network = build_network(config).eval().requires_grad_(False)
    for parameter in network.parameters():
        parameter += 0.3 * torch.randn_like(parameter)  # No weight stays at a neutral zero.
    network.output_bias[END] += 1.5
    return Model(network, Vocabulary(words + rare))


def write_corpora(root):
    """A data folder in which each speaker's only real news is the thing that they love."""
    things = ["dogs", "cats", "jazz", "rice", "maps", "kites", "chess", "trains"]
    rng = random.Random(0)
    for name in ("personachat", "opensubtitles", "cornell", "dailydialog"):
        (root / name).mkdir(parents=True)
    for split, count in [("train", 120), ("valid", 12), ("test", 12)]:
        lines = []
        for own, other in (rng.sample(things, 2) for _ in range(count)):
            lines += [
                f"1 your persona: i love {own}.",
                f"2 partner's persona: i love {other}.",
                f"3 hello , what do you like ?\ti like {own} . you ?",
                f"4 i like {other}\tnice",
            ]
        (root / f"personachat/{split}_both_original.txt").write_text("\n".join(lines))
    for name in ("opensubtitles", "cornell"):
        (root / name / "pairs.tsv").write_text("hello you\tnice , hello\nyou do ?\ti do\n")
    (root / "dailydialog/dialogues_test.txt").write_text("Hello you . __eou__ Nice . __eou__\n")
    return root


def log_likelihoods_slowly(human, exchanges, facts):
    """The reference: a whole forward pass for each message and fact, with nothing shared."""
    table = np.zeros((len(exchanges), len(facts)))
    for turn, fact in np.ndindex(table.shape):
        prompt, reply = exchanges[turn]
        ids = human.model.vocabulary.encode(prompt)
        example = Example(ids, human.encode(reply), [human.encode(facts[fact])])
        table[turn, fact] = human.score_examples([example]).item()
    return table
