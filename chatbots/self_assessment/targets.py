"""The type of answer that a question asks for, in Li and Roth's (2002) six coarse classes."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save
from scipy.sparse import csr_matrix
from scipy.stats import binomtest
from sklearn.feature_extraction import FeatureHasher
from sklearn.svm import LinearSVC

from chatbots.errors import UserError
from chatbots.evaluation.result import Result
from chatbots.files.saving import write_whole
from chatbots.self_assessment.availability import SHIPPED
from chatbots.text import tokenise

CLASSES = ("ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM")
WEIGHTS_FILE = SHIPPED / "targets.safetensors"
BUCKETS = 2**15
LIGHT_WORDS = frozenset(
    "what which name is are was were the a an of kind type sort do does did 's".split()  # noqa: SIM905
)


class TargetTyper:
    """A linear SVM on hashed words. It ignores case, and its file holds no training text."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights  # (BUCKETS, classes)

    @classmethod
    def fit(cls, questions: Sequence[str], types: Sequence[str]) -> "TargetTyper":
        if set(types) != set(CLASSES):
            raise UserError(f"The training file needs questions of each type: {' '.join(CLASSES)}.")
        svm = LinearSVC(fit_intercept=False, random_state=0, max_iter=10_000)
        return cls(svm.fit(_features(questions), types).coef_.T.astype(np.float16))

    def save(self, path: Path) -> None:
        write_whole(path, save({"weights": np.ascontiguousarray(self.weights)}))

    def __call__(self, questions: Sequence[str]) -> list[str]:
        scores = _features(questions) @ self.weights.astype(np.float32)
        return [CLASSES[index] for index in scores.argmax(axis=1)]


@cache
def shipped_typer() -> TargetTyper:
    return TargetTyper(load_file(WEIGHTS_FILE)["weights"])


def measure(typer: TargetTyper, questions: Sequence[str], types: Sequence[str]) -> Result:
    truth = np.array(types)
    right = np.array(typer(questions)) == truth
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    figures = {
        "questions": len(right),
        "accuracy": float(right.mean()),
        "accuracy_interval": [float(interval.low), float(interval.high)],
    }
    rows = [
        {"type": kind, "questions": int(own.sum()), "recall": float(right[own].mean())}
        for kind in CLASSES
        if (own := truth == kind).any()
    ]
    return Result(figures, {"types": rows})


def read_trec(path: Path) -> tuple[list[str], list[str]]:
    """The questions and coarse types of a file of lines like `NUM:date When did it open ?`."""
    questions, types = [], []
    for number, line in enumerate(path.read_text(encoding="latin-1").split("\n"), 1):
        if labelled := re.fullmatch(rf"({'|'.join(CLASSES)}):\S+\s+(.+)", line.strip()):
            types.append(labelled[1])
            questions.append(labelled[2])
        elif line.strip():
            raise UserError(f"{path}, line {number}, should start with a label such as NUM:date.")
    if not questions:
        raise UserError(f"{path} holds no question. Give one of Li and Roth's .label files.")
    return questions, types


def _features(questions: Sequence[str]) -> csr_matrix:
    return FeatureHasher(BUCKETS, input_type="string").transform(map(_cues, questions))


def _cues(question: str) -> list[str]:
    tokens = ["<", *(token for token in tokenise(question) if token not in ".,!?"), ">"]
    # The first word with a meaning of its own usually names the target: "What *city* ...".
    heads = [token for token in tokens[1:] if token not in LIGHT_WORDS]
    return [
        *tokens,
        *map(" ".join, pairwise(tokens)),
        f"start={' '.join(tokens[1:3])}",
        f"head={heads[0]}",
        f"length={tokens[1]} {min(len(heads), 6)}",
    ]
