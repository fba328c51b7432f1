"""Whether the differences between bots depend on a subgroup."""

from math import isnan, nan

import pandas as pd

from analysis.statistics.effects import AdjustedMeans
from analysis.statistics.means import GroupMeans
from analysis.statistics.multiplicity import holm


def interaction_p(
    frame: pd.DataFrame,
    value: str,
    subgroup: str,
    means: type[GroupMeans] | type[AdjustedMeans] = GroupMeans,
    same_baseline: bool = False,
) -> float:
    """The p of "every subgroup shows the same differences between the bots".

    Each bot in each subgroup is tested against what its bot's and its subgroup's means predict,
    and the smallest p is corrected for their number. Unlike a Wald test, this keeps its level with
    few raters or items. Subgroups in which some bot lacks a second rater are left out.
    With `same_baseline`, every subgroup is compared with one arm outside the frame, so an effect
    differs wherever a bot's mean does.
    """
    frame = frame.dropna(subset=[value, subgroup])
    raters = frame.groupby([subgroup, "bot"])["rater"].nunique().unstack(fill_value=0)
    levels, bots = list(raters.index[(raters > 1).all(axis=1)]), list(raters.columns)
    if len(levels) < 2 or len(bots) < 2 - same_baseline:
        return nan
    cells = pd.Series(list(zip(frame[subgroup], frame["bot"], strict=True)), frame.index)
    fitted = means(frame.assign(bot=cells), value)
    # With two subgroups or two bots, the second one's contrasts only mirror the first one's.
    found = [
        fitted.contrast(
            {
                (level, bot): ((level == own_level) - 1 / len(levels))
                * ((bot == own_bot) - (0 if same_baseline else 1 / len(bots)))
                for level in levels
                for bot in bots
            }
        ).p
        for own_level in (levels if len(levels) > 2 else levels[:1])
        for own_bot in (bots if len(bots) > 2 or same_baseline else bots[:1])
    ]
    return min((float(p) for p in holm(found) if not isnan(p)), default=nan)
