"""Who was lost between assignment and the measure, and what that could do to an effect."""

from collections.abc import Sequence
from math import nan

import numpy as np
import pandas as pd

from analysis.results.outcomes import Outcome
from analysis.statistics.effects import AdjustedMeans
from analysis.statistics.proportions import rates_differ
from analysis.statistics.trimming import Bounds, lee_bounds

STANDINGS = ["in_progress", "left", "excluded", "analysed"]


def attrition(people: pd.DataFrame, bots: Sequence[str]) -> pd.DataFrame:
    """A row for each arm. Someone who is still at work has neither finished nor left."""
    counts = pd.crosstab(people["bot"], people["standing"])
    counts = counts.reindex(index=bots, columns=STANDINGS, fill_value=0).astype(int)
    finished = counts["excluded"] + counts["analysed"]
    ended = (finished + counts["left"]).replace(0, nan)
    frame = pd.DataFrame({"assigned": counts.sum(axis=1), "finished": finished})
    frame = frame.assign(left_pct=100 * counts["left"] / ended).join(counts)
    # Exclusions after assignment can unbalance the arms just as leaving does.
    frame["lost_pct"] = 100 * (counts["left"] + counts["excluded"]) / ended
    return frame.rename_axis(index="bot", columns=None).reset_index()


def attrition_p(counts: pd.DataFrame) -> float:
    """The p of "every arm loses the same share"."""
    lost = counts["left"] + counts["excluded"]
    return rates_differ(list(lost), list(lost + counts["analysed"])) if lost.any() else 1.0


def effect_bounds(people: pd.DataFrame, outcome: Outcome, bot: str, baseline: str) -> Bounds:
    """Lee's bounds on what is left of each value once the one before is allowed for.

    No arm can change the value before, so taking a multiple of it away leaves the effect as it is,
    and brings the bounds much closer together.
    """
    model = outcome.model
    assert isinstance(model, AdjustedMeans)
    if not (bot in model.lines and baseline in model.lines):
        return Bounds()
    lines = [model.lines[name] for name in (bot, baseline)]
    slope = np.average([line.slope for line in lines], weights=[len(line.rows) for line in lines])
    ended = people[people["standing"] != "in_progress"]
    rest = ended["value"] - slope * (ended["before"] - ended["before"].mean()).fillna(0)
    return lee_bounds(*(rest[ended["bot"] == name].to_numpy() for name in (bot, baseline)))
