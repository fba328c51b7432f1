"""Every comparison between bots that a report makes, corrected as one family."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from analysis.statistics.estimate import Estimate, Model
from analysis.statistics.means import GroupMeans
from analysis.statistics.mixed_model import LeniencyModel
from analysis.statistics.multiplicity import holm
from analysis.statistics.proportions import proportion

COLUMNS = [
    *("kind", "contrast", "question", "bot", "against", "n", "difference", "low", "high"),
    *("effect_size", "p", "adjusted_difference", "adjusted_low", "adjusted_high"),
]


@dataclass(frozen=True)
class Contrast:
    """The mean of `bots` less the mean of `against`, each bot counting equally."""

    name: str
    bots: tuple[str, ...]
    against: tuple[str, ...]

    @property
    def weights(self) -> dict[str, float]:
        return {bot: 1 / len(self.bots) for bot in self.bots} | {
            bot: -1 / len(self.against) for bot in self.against
        }


@dataclass(frozen=True)
class Fit:
    """One rating's raw and adjusted means."""

    raw: GroupMeans
    adjusted: LeniencyModel


def compare(
    fits: Mapping[str, Fit | Model],
    bots: Sequence[str],
    planned: Sequence[Contrast] = (),
    preferences: pd.DataFrame | None = None,
    baseline: str | None = None,
) -> pd.DataFrame:
    """One row per test. `kind` is "planned", "pair" or "preference".

    `p_holm` is corrected over all rows, and `p_holm_question` is plain Holm within one kind and
    question. In each pair with the `baseline`, that bot is the one `against`.

    `preferences` has a row per choice between two bots: `question`, `bot`, `against`, `rater`,
    and `won` (1 if `bot` was preferred). Its `difference` is the share won less a half.
    """
    ordered = (pair[::-1] if pair[0] == baseline else pair for pair in combinations(bots, 2))
    pairs = [Contrast("", (first,), (second,)) for first, second in ordered]
    rows = [
        _test(kind, contrast, question, fit)
        for kind, contrasts in (("planned", planned), ("pair", pairs))
        for question, fit in fits.items()
        for contrast in contrasts
    ]
    if preferences is not None:
        rows += _preference_tests(preferences)
    tests = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[6:], float))
    tests["p_holm"] = correct_together(tests)
    tests["p_holm_question"] = tests.groupby(["kind", "question"])["p"].transform(holm)
    return tests


def correct_together(tests: pd.DataFrame) -> pd.Series:
    """Holm's p over these tests, so that equal bots give any finding in at most 5% of studies.

    Planned contrasts share half of that rate, however many pairs there are.
    """
    is_planned, is_tested = tests["kind"].to_numpy() == "planned", tests["p"].notna().to_numpy()
    family_sizes = [max(1, (is_tested & (is_planned == side)).sum()) for side in (True, False)]
    return pd.Series(holm(tests["p"], 1 / np.where(is_planned, *family_sizes)), tests.index)


def _test(kind: str, contrast: Contrast, question: str, fit: Fit | Model) -> tuple[Any, ...]:
    weights = contrast.weights
    model = fit.raw if isinstance(fit, Fit) else fit
    found, adjusted, effect_size = model.contrast(weights), Estimate(), nan
    if isinstance(fit, Fit):
        adjusted, effect_size = fit.adjusted.contrast(weights), fit.raw.effect_size(weights)
    return (
        *(kind, contrast.name, question, ", ".join(contrast.bots), ", ".join(contrast.against)),
        *(model.size(weights), found.value, found.low, found.high, effect_size, found.p),
        *(adjusted.value, adjusted.low, adjusted.high),
    )


def _preference_tests(preferences: pd.DataFrame) -> list[tuple[Any, ...]]:
    rows = []
    for _, choices in preferences.groupby(["question", "bot", "against"], sort=False):
        question, bot, against = choices.iloc[0][["question", "bot", "against"]]
        won = proportion(GroupMeans(choices, "won"), bot)
        margins = (won.value - 0.5, won.low - 0.5, won.high - 0.5)
        names = ("preference", "", question, bot, against)
        rows.append((*names, len(choices), *margins, nan, won.p, nan, nan, nan))
    return rows
