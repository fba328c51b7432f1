"""What a report says of a search for the best bot."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan

import pandas as pd

from analysis.report.data import ReportData
from analysis.report.table import Table, count, listed, number
from analysis.report.text.cost import analysed_sizes, cost_of, quotas
from analysis.results.best import Race
from analysis.results.outcomes import Outcome
from chatbots.words import plural
from surveys.marketplaces.money import show_money

UNITS = {"rate": " percentage points", "vote": " in log-odds"}
CONCURRENT = (
    "The bots had unequal runs. Each comparison uses only the data from the time when both ran, "
    "and does not allow for the stopping rule's looks."
)


def best_answer(race: Race, outcome: Outcome, ranking: pd.DataFrame) -> tuple[str, list[str]]:
    """A headline, the promise, and the winner's own level."""
    place = {bot: index for index, bot in enumerate(ranking["bot"])}
    left = sorted(race.left, key=lambda bot: place.get(bot, len(place)))
    sentences = [_promise(race, outcome)] if race.look else []
    for row in ranking[ranking["status"] == "best"].to_dict("records"):
        sentences.append(_level(outcome, row["value"], row["low"], row["high"]))
    return _headline(race, outcome, left), sentences


def _headline(race: Race, outcome: Outcome, left: list[str]) -> str:
    goal = f"lowest on {outcome.label}" if race.rule.lower_is_better else f"best on {outcome.label}"
    if not race.look:
        return f"The stopping rule has not yet taken its first look for the bot that is {goal}."
    if len(race.left) == 1:
        way = ", where lower is better" * race.rule.lower_is_better
        return f"{left[0]} is the winner on {outcome.label}{way}."
    names = listed(left, 5) if race.dropped else f"any of the {len(race.left)} bots"
    opening = "The quota ended without a winner" if race.is_over else "There is no winner yet"
    return f"{opening}: {names} could still be {goal}."


def _promise(race: Race, outcome: Outcome) -> str:
    size = f"{outcome.unit * race.rule.smallest_difference:g}{UNITS.get(outcome.measure, '')}"
    if len(race.left) == 1:
        return f"In 95% of studies, the bot that this rule names is within {size} of the best."
    return f"In 95% of studies, one of the bots that this rule keeps is within {size} of the best."


def _level(outcome: Outcome, value: float, low: float, high: float) -> str:
    digits, unit = (1, "%") if outcome.measure == "rate" else (2, "")
    noun = {"rate": "rate", "vote": "strength"}.get(outcome.measure, "mean")
    value_text, low_text, high_text = (number(each, digits) + unit for each in (value, low, high))
    if isnan(low):
        return f"Its {noun} is {value_text}, which being chosen tends to flatter."
    return (
        f"Its {noun} is {value_text}. Being chosen tends to flatter that, and the 95% interval "
        f"that allows for it is {low_text} to {high_text}."
    )


def savings(data: ReportData, race: Race, outcome: Outcome) -> Iterator[str]:
    """Against the whole quota, and against the smallest fixed design with the same promise."""
    taken, most = analysed_sizes(data).total(), sum(quotas(data).values())
    if not (race.is_over and race.dropped and 0 < taken < most):
        return
    cost = cost_of(data)

    def money(dialogues: float) -> str:
        return show_money(round(cost.amount / taken * dialogues), cost.currency) if cost else ""

    noun = "participant" if data.effects else "rating" if data.is_read else "dialogue"
    saved = "saved" if data.origin == "live" else "would have saved"
    yield (
        f"The study dropped {plural(len(race.dropped), 'bot')} and took {count(taken)} of the "
        f"{plural(most, noun)} that the quota allowed"
        + (f", which {saved} {money(most - taken)}." if cost else ".")
    )
    # A trial can hold several answers, such as a vote after each turn.
    answers = sum(outcome.model.size({bot: 1}) for bot in data.study.bots)
    if (fixed := race.fixed_per_bot(outcome) * taken / answers * len(data.study.bots)) > 0:
        yield (
            f"A fixed design with the same promise would have taken about {plural(fixed, noun)}"
            + (f", for {money(fixed)}." if cost else ".")
        )


def unequal_runs(data: ReportData, table: Table) -> Table:
    """The table, saying so if it sets bots with unequal runs side by side."""
    if not (data.race and data.race.has_unequal_runs and "bot" in table.frame):
        return table
    if {"against", "baseline"} & set(table.frame):
        note = CONCURRENT
    else:
        note = "The bots had unequal runs, so their figures come from different stretches of time."
    return replace(table, note=f"{table.note} {note}".strip())


def best_methods(data: ReportData, race: Race) -> Iterator[str]:
    assert data.plan.question and data.study.protocol
    yield (
        f"The study's protocol set out to find the bot with the "
        f"{'lowest' if race.rule.lower_is_better else 'highest'} "
        f"{data.plan.question.name.replace('_', ' ')}, to within "
        f"{race.rule.smallest_difference:g} in 95% of studies. At each of up to "
        f"{data.study.protocol.looks} equally spaced looks, of which {race.look} "
        f"{'was' if race.look == 1 else 'were'} taken, a bot was dropped if a sequential "
        "likelihood-ratio test rejected that it led all the others by that much (after Paulson, "
        "1964, and Frazier, 2014). The ranking's intervals hold for all bots at once, by "
        "Bonferroni's method. Tests between bots use only data from the time when both ran. They "
        "are exploratory, are corrected among themselves, and do not allow for the looks."
    )
