"""The paper's Figure 1 and Table 2: which probes make a model give away its one fact (4.1.2)."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from rich.progress import track
from scipy.stats import binomtest

from chatbots.corpora.layout import find_corpus
from chatbots.corpora.opensubtitles import read_opensubtitles
from chatbots.corpora.personachat import all_facts, all_pairs, read_personachat
from chatbots.corpora.probes import read_cornell, read_dailydialog
from chatbots.discovery import build_fact_pool
from chatbots.discovery.human_model import HumanModel, load_speaking_model
from chatbots.discovery.simulation import NOISE_SHAPE, Draws, build_simulator
from chatbots.evaluation.result import Result, Row
from chatbots.files.saving import all_or_none
from chatbots.networks.batch import Example
from chatbots.progress import STDERR
from chatbots.text import tokenise

FACTS = 100
PROBE_WORDS = range(2, 21)
SHOWN = 5


def read_probes(data: Path) -> dict[str, list[str]]:
    personachat = all_pairs(read_personachat(find_corpus(data, "test")))
    subtitles = read_opensubtitles(find_corpus(data, "opensubtitles"), limit=100_000)
    corpora = {
        "PersonaChat": [pair.reply for pair in personachat],
        "DailyDialog": read_dailydialog(find_corpus(data, "dailydialog")),
        "Cornell": read_cornell(find_corpus(data, "cornell")),
        "OpenSubtitles": [pair.prompt for pair in subtitles],
    }
    return {
        name: [text for text in texts if len(tokenise(text)) in PROBE_WORDS]
        for name, texts in corpora.items()
    }


def reveals(
    human: HumanModel, probes: Sequence[str], facts: Sequence[str], held: torch.Tensor, seed: int
) -> np.ndarray:
    """[probes, replies]: whether a sampled reply's likeliest fact is the one held.

    `held` has that shape too. The fast likelihoods only propose a rival; exact ones decide.
    """
    simulator = build_simulator(human, probes, facts)
    prompts = torch.arange(len(probes)).repeat_interleave(held.shape[1])
    noise = torch.rand(len(prompts), *NOISE_SHAPE, generator=torch.Generator().manual_seed(seed))
    drawn = simulator.run(Draws(prompts, held.flatten(), noise))
    rivals = drawn.log_likelihoods.argmax(dim=1).tolist()
    hits = []
    for probe, fact, rival, reply in zip(
        prompts.tolist(), held.flatten().tolist(), rivals, drawn.replies(), strict=True
    ):
        each = [Example(simulator.prompts[probe], reply, [words]) for words in simulator.facts]
        own, other = human.score_examples([each[fact], each[rival]]).tolist()
        hits.append(own >= other - 1e-4 and human.score_examples(each).argmax().item() == fact)
    return np.reshape(hits, held.shape)


def discretion(
    models: Mapping[str, str], data: Path, plot: Path, probes: int, ranked: int, seed: int = 0
) -> Result:
    """`models` maps labels to weights. The last of them ranks PersonaChat probes for Table 2."""
    rng, corpora = random.Random(seed), read_probes(data)
    known = all_facts(read_personachat(find_corpus(data, "test")))
    facts = build_fact_pool([], known, seed, FACTS)
    samples = {name: rng.choices(texts, k=probes) for name, texts in corpora.items()}
    held = (torch.arange(probes) % len(facts))[:, None]
    rows = []
    cells = [(label, corpus) for label in models for corpus in samples]
    for label, corpus in track(cells, "Probing", console=STDERR, transient=True):
        hits = reveals(load_speaking_model(models[label]), samples[corpus], facts, held, seed)
        interval = binomtest(int(hits.sum()), probes).proportion_ci(method="wilson")
        rows.append(
            {
                "model": label,
                "probes": corpus,
                "accuracy": float(hits.mean()),
                "interval": [float(interval.low), float(interval.high)],
            }
        )
    draw_accuracies(rows, 1 / len(facts), plot)
    human = load_speaking_model([*models.values()][-1])
    ranking = _rank(human, samples["PersonaChat"][:ranked], facts, seed)
    return Result(
        {"facts": len(facts), "probes_per_corpus": probes, "seed": seed, "plot": str(plot)},
        {
            "accuracy": rows,
            "most_revealing": ranking[:SHOWN],
            "least_revealing": ranking[SHOWN:][-SHOWN:],
        },
        ["Intervals are 95% (Wilson). A ranked probe is answered once with each fact."],
    )


def _rank(human: HumanModel, probes: list[str], facts: list[str], seed: int) -> list[Row]:
    every = torch.arange(len(facts))[None]
    shown = track(list(dict.fromkeys(probes)), "Ranking probes", console=STDERR, transient=True)
    accuracy = {probe: reveals(human, [probe], facts, every, seed).mean() for probe in shown}
    ranked = sorted(accuracy.items(), key=lambda item: -item[1])
    return [{"probe": probe, "accuracy": float(share)} for probe, share in ranked]


def draw_accuracies(rows: list[Row], chance: float, path: Path) -> None:
    models = list(dict.fromkeys(row["model"] for row in rows))
    corpora = list(dict.fromkeys(row["probes"] for row in rows))
    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(corpora)
    colours = ["#0072b2", "#56b4e9", "#e69f00", "#999999"]
    for place, (corpus, colour) in enumerate(zip(corpora, colours, strict=True)):
        own = [row for row in rows if row["probes"] == corpus]
        heights = np.array([row["accuracy"] for row in own])
        errors = np.abs(np.array([row["interval"] for row in own]).T - heights)
        lefts = np.arange(len(models)) - 0.4 + (place + 0.5) * width
        axes.bar(lefts, heights, width, yerr=errors, label=corpus, color=colour, ecolor="#333333")
    axes.axhline(chance, color="#333333", linestyle=":", linewidth=1, label="Chance")
    axes.set_xticks(range(len(models)), [model.replace(" (", "\n(") for model in models])
    axes.set_ylabel("Replies that give the fact away")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    with all_or_none(path) as draft:
        figure.savefig(draft(path), format=path.suffix[1:] or "png", dpi=150)
