"""Word vectors to start from, in GloVe's text format."""

from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
from rich.progress import track

from chatbots.corpora.files import read_lines
from chatbots.errors import UserError
from chatbots.files.saving import all_or_none
from chatbots.hub import load_pretrained, require_transformers
from chatbots.progress import STDERR

WordVectors = dict[str, np.ndarray]
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def read_vectors(path: str | Path, wanted: Collection[str], extra: int = 0) -> WordVectors:
    """The wanted words' vectors, and those of the file's first `extra` other words."""
    vectors: WordVectors = {}
    width = None
    for number, line in read_lines(path):
        word, _, numbers = line.partition(" ")
        if word not in wanted:
            if extra <= 0 or not word.isalnum():
                continue
            extra -= 1
        try:
            vector = np.array(numbers.split(), dtype=np.float32)
        except ValueError:
            vector = np.empty(0, dtype=np.float32)
        width = width or len(vector)
        if len(vector) != width or width < 2:
            raise UserError(
                f"{path}, line {number}, is not in GloVe's format: "
                "a word and then the same count of numbers on every line."
            )
        vectors[word] = vector
    if not any(word in vectors for word in wanted):
        raise UserError(f"{path} has a vector for none of the corpus's words.")
    return vectors


def principal_components(matrix: np.ndarray, size: int) -> np.ndarray:
    """Rows reduced to `size` columns; zeros fill in where there are too few components."""
    centred = matrix - matrix.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    reduced = centred @ axes[:, ::-1][:, :size]
    return np.pad(reduced, [(0, 0), (0, size - reduced.shape[1])])


def write_encoder_vectors(encoder: str, words: Iterable[str], path: Path) -> int:
    """Write what a sentence encoder makes of each word alone, adding the encoder's own words."""
    require_transformers()
    import torch

    tokenizer, model = load_pretrained("AutoModel", encoder)
    own = sorted(tokenizer.vocab, key=tokenizer.vocab.get)
    ordered = list(dict.fromkeys([*words, *(w for w in own if w.isascii() and w.isalpha())]))
    with (
        all_or_none(path) as draft,
        draft(path).open("w", encoding="utf-8") as file,
        torch.inference_mode(),
    ):
        for start in track(range(0, len(ordered), 128), "Encoding words", console=STDERR):
            chunk = ordered[start : start + 128]
            inputs = tokenizer(chunk, padding=True, return_tensors="pt")
            states = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            vectors = torch.nn.functional.normalize(states.sum(dim=1))
            for word, vector in zip(chunk, vectors.tolist(), strict=True):
                print(word, *(f"{number:.4f}" for number in vector), file=file)
    return len(ordered)
