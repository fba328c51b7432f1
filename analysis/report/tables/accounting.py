"""Who entered, who finished, and what became of everyone else."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import nan
from statistics import fmean, median
from typing import Any

import pandas as pd

from analysis.dataset import Dataset, View
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.table import Table, number

LATE_SECONDS = 1.0  # Beyond the typing delay.
STANDINGS = {
    "in_progress": "In progress",
    "left": "Dropped out",
    "withdrawn": "Withdrawn",
    "excluded": "Excluded",
    "check": "Checks",
    "fallback": "Fallback",
    "analysed": "Analysed",
}
EARLY_ENDINGS = ("declined", "screened_out", "turned_away", "abandoned", "failed", "withdrawn")


def fate(view: View) -> str:
    """Its standing, except that someone who had their data erased did not drop out."""
    is_withdrawn = "withdrawn" in (view.trial.reason, view.excluded_reason)
    return "withdrawn" if is_withdrawn else view.standing


@dataclass(frozen=True)
class TimeAndPay:
    """Medians over the finished sittings. Pay is in major units."""

    minutes: float
    pay: float
    hourly_pay: float


def time_and_pay(dataset: Dataset) -> TimeAndPay:
    finished = [
        ((sitting.ended_at - sitting.consented_at).total_seconds() / 60, sitting.pay)
        for sitting in dataset.sittings
        if sitting.status == "finished" and sitting.ended_at and sitting.consented_at
    ]
    paid = [(minutes, pay / 100) for minutes, pay in finished if pay is not None and minutes > 0]
    return TimeAndPay(
        _median([minutes for minutes, _ in finished]),
        _median([pay for _, pay in paid]),
        _median([60 * pay / minutes for minutes, pay in paid]),
    )


def accounting_tables(dataset: Dataset) -> list[Table]:
    tables = [_flow(dataset)]
    if dataset.study.protocol and len(dataset.study.chatless) < len(dataset.study.bots):
        tables.append(_by_bot(dataset))
    reasons = _reasons(dataset)
    return [*tables, reasons] if reasons.rows else tables


def _flow(dataset: Dataset) -> Table:
    views, sittings = list(dataset.views()), dataset.sittings
    standings = Counter(map(fate, views))
    lines: list[tuple[str, float, int]]  # A measure, its value and the decimals to show.
    if dataset.study.protocol:
        medians, currency = time_and_pay(dataset), dataset.study.currency
        lines = [
            ("Sittings entered", sum(bool(sitting.entered_at) for sitting in sittings), 0),
            ("Sittings consented", sum(bool(sitting.consented_at) for sitting in sittings), 0),
            ("Sittings that reached a chat", len({view.trial.sitting for view in views}), 0),
            ("Sittings finished", sum(sitting.status == "finished" for sitting in sittings), 0),
            ("Dialogues started", len(views), 0),
            ("Dialogues rated", sum(view.trial.outcome == "rated" for view in views), 0),
            ("Dialogues excluded", standings["excluded"], 0),
            ("Dialogues analysed", standings["analysed"], 0),
            ("Median minutes per finished sitting", medians.minutes, 1),
            (f"Median pay per finished sitting, {currency}", medians.pay, 2),
            (f"Median hourly pay, {currency}", medians.hourly_pay, 2),
        ]
        if any(sitting.cost is not None for sitting in sittings):
            cost = sum(sitting.cost or 0 for sitting in sittings) / 100
            lines.append((f"Total cost with fees, {currency}", cost, 2))
        note = (
            "A sitting is one visit by a worker, timed from consent. Pay is the reward plus any "
            "bonus, before fees. Two people who rate each other count as two dialogues."
        )
        if not dataset.study.protocol.trial_kind.is_live:
            note += " A transcript counts as a dialogue each time that someone is shown it."
    else:
        pairs = [view for view in views if view.position]
        lines = [
            ("Records read", len(views) - len(pairs) + dataset.skipped.total(), 0),
            ("Records skipped", dataset.skipped.total(), 0),
        ]
        if pairs:
            lines.append(("Pairs analysed", sum(view.standing == "analysed" for view in pairs), 0))
        if len(views) > 2 * len(pairs) or not views:
            lines.append(("Dialogues analysed", standings["analysed"], 0))
        if any(view.dialogue.seconds for view in views):
            lines.append(("Median minutes per dialogue", _median_minutes(views), 1))
        note = "The source does not say who entered, consented or dropped out, or what was paid."
    frame = pd.DataFrame([line[:2] for line in lines], columns=["measure", "value"])
    shown = [[measure, number(value, digits)] for measure, value, digits in lines]
    return Table("accounting", "From entry to analysis", frame, ["Measure", "Value"], shown, note)


def _by_bot(dataset: Dataset) -> Table:
    views = list(dataset.views())
    unpaced = {sitting.id for sitting in dataset.sittings if sitting.skips_delays}
    frame = pd.DataFrame(
        {"bot": bot} | _bot_counts([view for view in views if view.dialogue.bot == bot], unpaced)
        for bot in dataset.study.bots
        if bot not in dataset.study.chatless
    )
    is_timed = bool(frame["timed_dialogues"].any())
    # Columns that are empty in most studies only appear when they say something.
    headings = {"started": "Started"} | STANDINGS | {"flagged": "Flagged"}
    for name in ("in_progress", "withdrawn", "check", "fallback"):
        if not frame[name].any():
            del headings[name]
    columns = [
        col.BOT,
        *(col.count(title, name) for name, title in headings.items()),
        col.number("Late replies, %", "late_pct", 1) if is_timed else None,
        col.number("Median minutes", "median_minutes", 1),
    ]
    note = (
        "A worker is given a bot only after consenting. Flagged dialogues are among the analysed."
    )
    if is_timed:
        note += f" A reply is late if it came more than {LATE_SECONDS:g} s after it was due."
    if "fallback" in headings:
        note += " In a fallback dialogue, a worker who found no human partner met this bot instead."
    return tabulate("accounting_by_bot", "Dialogues by bot", frame, columns, note)


def _bot_counts(views: Sequence[View], unpaced: Collection[str]) -> dict[str, Any]:
    standings = Counter(map(fate, views))
    analysed = [view for view in views if fate(view) == "analysed"]
    timed = [
        late
        for view in views
        if view.trial.sitting not in unpaced
        if (late := [r.lateness > LATE_SECONDS for r in view.replies if r.lateness is not None])
    ]
    return {
        "started": len(views),
        **{standing: standings[standing] for standing in STANDINGS},
        "flagged": sum(bool(view.trial.flags) for view in analysed),
        "late_pct": 100 * fmean(late for chat in timed for late in chat) if timed else nan,
        "timed_dialogues": len(timed),
        "late_dialogues": sum(map(any, timed)),
        "median_minutes": _median_minutes(analysed),
    }


def _reasons(dataset: Dataset) -> Table:
    tally: Counter[tuple[str, str, str]] = Counter()
    views = list(dataset.views())
    for view in views:
        bot, trial = view.dialogue.bot, view.trial
        if fate(view) == "withdrawn":
            tally[STANDINGS["withdrawn"], bot, "at a participant's request"] += 1
        elif view.standing == "left":
            # Side by side, only the dialogue knows whether its own bot was the one that failed.
            is_blameless = view.dialogue.reason == "other_bot_failed"
            why = view.dialogue.reason if is_blameless else trial.reason
            tally[STANDINGS["left"], bot, why.replace("_", " ")] += 1
        elif view.standing == "excluded":
            tally[STANDINGS["excluded"], bot, view.excluded_reason] += 1
        elif view.standing == "fallback":
            tally[STANDINGS["fallback"], bot, "no human partner came in time"] += 1
        elif view.standing == "analysed":
            tally.update(("Flagged but kept", bot, flag.replace("_", " ")) for flag in trial.flags)
    counted = {view.trial.sitting for view in views if view.standing == "left"}
    for sitting in dataset.sittings:
        if sitting.status in EARLY_ENDINGS and sitting.id not in counted:
            why = ": ".join(dict.fromkeys(filter(None, (sitting.status, sitting.reason))))
            tally["Left outside a dialogue", sitting.bot, why.replace("_", " ")] += 1
    tally.update({("Record skipped", "", reason): n for reason, n in dataset.skipped.items()})

    records = [(*key, n) for key, n in sorted(tally.items())]
    frame = pd.DataFrame(records, columns=["outcome", "bot", "reason", "n"])
    columns = [col.text("Outcome", kind="group"), col.BOT, col.text("Reason", kind="prose"), col.N]
    return tabulate("reasons", "Reasons", frame, columns)


def _median_minutes(views: Sequence[View]) -> float:
    return _median([view.dialogue.seconds / 60 for view in views if view.dialogue.seconds])


def _median(values: Sequence[float]) -> float:
    return median(values) if values else nan
