"""Everyone from assignment on: who left each arm, and whether that could fake an effect."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from math import isnan

import pandas as pd

from analysis.records import Measure, Sitting
from analysis.report import columns as col
from analysis.report.charts.canvas import Chart
from analysis.report.charts.effects import flow_figure
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import Table, count, heading, listed, number, p_clause
from analysis.report.tables.effects import effect_rows
from analysis.results.attrition import attrition, attrition_p, effect_bounds
from analysis.results.people import assigned
from analysis.statistics.estimate import ALPHA

MOST_ARMS_DRAWN = 12
MOST_REASONS = 4
STAGES = ("assigned", "in_progress", "left", "finished", "excluded", "analysed")


def attrition_section(data: ReportData) -> Section | None:
    if not data.effects:
        return None
    measure = data.effects[0].question
    assert isinstance(measure, Measure)
    if (people := data.outcomes.people(measure)).empty:
        return None
    counts = attrition(people, data.study.bots)
    p = attrition_p(counts)
    sentence = _sentence(counts, p)
    bounds = _bounds(data, people) if p < ALPHA else None
    blocks = [_table(data, counts.assign(p=p)), bounds, _chart(data, people)]
    methods = ["Losses after assignment were compared between arms by a chi-squared test."]
    methods += ["Bounds on the effects are Lee's (2009)."] * bool(bounds)
    return Section(
        "losses",
        "Attrition",
        [block for block in blocks if block],
        [sentence],
        warnings=[f"{sentence} {_consequence(bounds)}"] if p < ALPHA else [],
        methods=methods if counts["lost_pct"].any() and len(counts) > 1 else [],
        unfolded=["attrition", "bounds", "flow"],
    )


def _sentence(counts: pd.DataFrame, p: float) -> str:
    shares = counts.set_index("bot")["lost_pct"].dropna()
    if not shares.any():
        return "Nobody left or was excluded after being assigned to an arm."
    lost = "left or were excluded" if counts["excluded"].any() else "left"
    low, high = (
        f"{number(shares[bot], 1)}% in {bot}" for bot in (shares.idxmin(), shares.idxmax())
    )
    if shares.nunique() == 1:
        where = "each arm" if len(shares) > 1 else shares.index[0]
        return f"The share of people who {lost} is {number(shares.max(), 1)}% in {where}."
    verb = "differs" if p < ALPHA else "does not detectably differ"
    return (
        f"The share of people who {lost} {verb} between the arms, from {low} to {high} "
        f"({p_clause(p)})."
    )


def _consequence(bounds: Table | None) -> str:
    risk = "That can fake an effect, since those who stayed may not be comparable."
    if bounds is None:
        return risk
    frame = bounds.frame
    unsure = frame[(frame["low"] <= 0) & (frame["high"] >= 0)]
    if len(frame) == 1:
        row = frame.iloc[0]
        return (
            f"{risk} Allowing for it, the effect lies between {number(row['lower'])} and "
            f"{number(row['upper'])} (95% CI {number(row['low'])} to {number(row['high'])})."
        )
    if unsure.empty:
        return f"{risk} Even so, the bounds under “Attrition” keep every effect away from zero."
    names = listed(list(dict.fromkeys(unsure["bot"])), 4)
    return f"{risk} For {names}, the bounds under “Attrition” allow an effect of zero."


def _table(data: ReportData, counts: pd.DataFrame) -> Table:
    unused = [] if counts["excluded"].any() else ["excluded", "analysed"]
    unused += [] if counts["in_progress"].any() else ["in_progress"]
    sizes = [col.count(heading(name), name) for name in STAGES if name not in unused]
    columns = [col.text("Arm", "bot"), *sizes, col.number("Left, %", "left_pct", 1)]
    note = (
        f"Someone has finished if they answered every item of {data.effects[0].label} afterwards."
    )
    if counts["in_progress"].any():
        note += " The share that left does not count those in progress."
    return tabulate("attrition", "From assignment to analysis", counts, columns, note)


def _bounds(data: ReportData, people: pd.DataFrame) -> Table | None:
    outcome, effects = data.effects[0], data.once(effect_rows)
    rows = effects.loc[effects["measure"] == outcome.name, ["measure", "bot", "baseline", "effect"]]
    records = [
        row | vars(bounds)
        for row in rows.to_dict("records")
        if not isnan((bounds := effect_bounds(people, outcome, row["bot"], row["baseline"])).low)
    ]
    table = tabulate(
        "bounds",
        f"Bounds on the effects on {outcome.label}",
        pd.DataFrame(records),
        [
            col.text("Arm", "bot"),
            col.text("Against", "baseline"),
            col.number("Effect"),
            col.number("Lower bound", "lower"),
            col.number("Upper bound", "upper"),
            col.interval(),
        ],
        "Lee's bounds hold the effect among people who would have stayed in either arm, if an arm "
        "only ever makes people more likely to be lost, or only less. The interval runs from below "
        "the lower bound to above the upper one. It treats people as independent"
        + ", and does not allow for the stopping rule's looks" * bool(data.stopping or data.race)
        + ".",
    )
    return table if records else None


def _chart(data: ReportData, people: pd.DataFrame) -> Chart | None:
    if len(data.study.bots) > MOST_ARMS_DRAWN:
        return None
    sittings = pd.Series(assigned(data.dataset), dtype=object)
    arms = []
    for bot in data.study.bots:
        own = people.loc[people["bot"] == bot, "standing"]
        sizes, left = Counter(own), list(sittings[own.index[own == "left"]])
        under_way = [f"Still in progress: {count(sizes['in_progress'])}"] * bool(
            sizes["in_progress"]
        )
        arms.append(
            [
                [bot, f"Assigned: {count(len(own))}"],
                [f"Left: {count(len(left))}", *_reasons(map(_reason, left)), *under_way],
                [f"Analysed: {count(sizes['analysed'])}", f"Excluded: {count(sizes['excluded'])}"],
            ]
        )
    trunk, aside = [[f"Assigned: {count(len(people))}"]], []
    # Neither a file nor a later wave says who came before assignment.
    if data.study.protocol and not data.study.protocol.follows:
        trunk.insert(0, [f"Entered: {count(len(data.dataset.sittings))}"])
        others = [each for each in data.dataset.sittings if not each.bot]
        aside = [f"Not assigned: {count(len(others))}", *_reasons(map(_reason, others))]
    caption = "The flow of participants, as CONSORT draws it."
    return Chart("flow", caption, partial(flow_figure, trunk, aside, arms), data.stamp)


def _reason(sitting: Sitting) -> str:
    if "withdrawn" in (sitting.status, sitting.excluded_reason):
        return "withdrew"
    words = {"under_way": "still in progress", "finished": "skipped an item"}
    return words.get(sitting.status) or (sitting.reason or sitting.status).replace("_", " ")


def _reasons(reasons: Iterable[str]) -> Sequence[str]:
    tally = Counter(filter(None, reasons)).most_common()
    if len(tally) > MOST_REASONS + 1:
        tally[MOST_REASONS:] = [("other reasons", sum(n for _, n in tally[MOST_REASONS:]))]
    return [f"{reason.capitalize()}: {count(n)}" for reason, n in tally]
