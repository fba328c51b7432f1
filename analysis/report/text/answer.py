"""The report's answer in words: which bot won, by how much, and how surely."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from analysis.report.data import ReportData
from analysis.report.table import count, listed, number
from analysis.results.outcomes import PREFERENCE, Outcome
from analysis.statistics.estimate import ALPHA
from chatbots.words import plural

MOST_SENTENCES = 3
BEAT = {
    "rating": "{winners} rated higher than {losers} on {label}.",
    "rate": "{winners} higher than {losers} in the rate of {label}.",
    "vote": "{winners} preferred to {losers} on {label}.",
    "effect": "{winners} higher than {losers} on {label}.",
}


def answer(data: ReportData, outcome: Outcome | None, tests: pd.DataFrame) -> tuple[str, list[str]]:
    """A headline, and the few comparisons that it rests on."""
    if not (data.bots or data.arms):
        return nothing_to_analyse(data), []
    if outcome is None:
        if question := data.plan.question:
            return f"Nobody has answered {question.name.replace('_', ' ')} yet.", []
        return "The source holds no ratings or votes, so the bots are not ranked.", []
    order = data.ranking(outcome)
    if len(order) == 1:
        only, digits = order.iloc[0], 1 if outcome.measure == "rate" else 2
        value = number(only["value"], digits) + "%" * (outcome.measure == "rate")
        if outcome.measure == "effect":
            return (
                f"Only {only['bot']} has values of {outcome.label}, and an effect needs two arms.",
                [],
            )
        return f"{only['bot']} scored {value} on {outcome.label}, with no bot to compare it to.", []
    own = _own_tests(data, outcome, tests)
    return _headline(data, outcome, order, own), _evidence(order, own)


def nothing_to_analyse(data: ReportData) -> str:
    if data.effects:
        return "There is nobody to analyse yet."
    standings = Counter(view.standing for view in data.views)
    if not (excluded := standings["excluded"]):
        return "No dialogue is ready to analyse yet."
    which = (
        "The only rated dialogue was" if excluded == 1 else f"All {excluded:,} rated dialogues were"
    )
    if standings["fallback"] or standings["check"]:
        which = "Every dialogue that could have counted was"
    return f"{which} excluded, so there is nothing to analyse."


def _own_tests(data: ReportData, outcome: Outcome, tests: pd.DataFrame) -> pd.DataFrame:
    own = tests[(tests["question"] == outcome.name) & (tests["kind"] != "preference")]
    return own[own["role"] == "primary"] if data.plan.is_declared else own


def _headline(data: ReportData, outcome: Outcome, order: pd.DataFrame, tests: pd.DataFrame) -> str:
    bots, label, baseline = list(order["bot"]), outcome.label, data.plan.baseline
    found = tests[tests["p_holm"] < ALPHA]
    wins = {
        (row["bot"], row["against"])[:: 1 if row["difference"] > 0 else -1]
        for row in found.to_dict("records")
    }
    beaten = [bot for bot in bots if (bots[0], bot) in wins]

    def beat(winners: list[str], losers: str) -> str:
        subject = f"{listed(winners, 3)} {'was' if len(winners) == 1 else 'were'}"
        if label == PREFERENCE:
            return f"{subject} preferred to {losers.rstrip(',')}."
        return BEAT[outcome.measure].format(winners=subject, losers=losers, label=label)

    if (groups := order["group"].max()) > 1:
        return f"The bots fall into {groups} groups that cannot be compared on {label}."
    if outcome.measure == "effect" and baseline and not (tests["kind"] == "planned").any():
        return _effects_headline(label, baseline, bots, wins, tests)
    if len(beaten) == len(bots) - 1:
        return beat(bots[:1], beaten[0] if len(beaten) == 1 else "every other bot")
    if better := [bot for bot in bots if (bot, baseline) in wins]:
        return beat(better, f"the baseline, {baseline},")
    if worse := [bot for bot in bots if (baseline, bot) in wins]:
        return beat([f"The baseline, {baseline},"], listed(worse, 3))
    if beaten:
        others = f"{len(beaten)} of the {len(bots) - 1} other bots"
        return f"{bots[0]} ranks first on {label}, and is detectably ahead of {others}."
    if (found["kind"] == "planned").any():
        planned = tests[tests["kind"] == "planned"]
        share = f"{(planned['p_holm'] < ALPHA).sum()} of {plural(len(planned), 'planned contrast')}"
        return f"{share} found a difference in {label}."
    if len(found):
        return f"{bots[0]} ranks first on {label}, but is not detectably ahead of any other bot."
    return _no_winner(data, label, bots, tests)


def _effects_headline(
    label: str, baseline: str, bots: list[str], wins: set[tuple], tests: pd.DataFrame
) -> str:
    arms = [bot for bot in bots if bot != baseline]
    raised = [bot for bot in arms if (bot, baseline) in wins]
    lowered = [bot for bot in reversed(arms) if (baseline, bot) in wins]
    outcomes = set(tests.get("outcome", ()))
    if raised or lowered:
        first, verb = (raised, "raised") if raised else (lowered, "lowered")
        subject = "Every arm" if len(first) == len(arms) > 2 else listed(first, 3)
        also = f", and {listed(lowered, 3)} lowered it" * bool(raised and lowered)
        claim = f"{subject} {verb} {label}{also}"
    elif "open" in outcomes:
        return f"The study has not yet decided whether there is an effect on {label}."
    elif not tests["p"].count():
        return f"There is too little data to estimate an effect on {label}."
    else:
        size = "effect large enough to matter" if outcomes == {"ruled_out"} else "detectable effect"
        claim = f"{listed(arms, 3)} had no {size} on {label}"
    return f"{claim}, compared with {baseline}."


def _no_winner(data: ReportData, label: str, bots: list[str], tests: pd.DataFrame) -> str:
    if data.stopping and len(tests):
        if (tests["outcome"] == "open").any():
            return f"The study has not yet decided which bot is ahead on {label}."
        if (tests["outcome"] == "ruled_out").all():
            return f"No planned comparison shows a difference in {label} large enough to matter."
    if not tests["p"].count():
        return f"There is too little data to compare the bots on {label}."
    if len(bots) == 2:
        return f"Neither bot is detectably ahead on {label}."
    if data.plan.is_declared and len(tests) < len(bots) * (len(bots) - 1) / 2:
        return f"No planned comparison found a detectable difference in {label}."
    return f"No bot is detectably ahead of another on {label}."


def _evidence(order: pd.DataFrame, tests: pd.DataFrame) -> list[str]:
    """All the comparisons if they are few, and otherwise the leader's closest and the largest."""
    place = {bot: index for index, bot in enumerate(order["bot"])}
    first, second = (tests[side].map(place).fillna(len(place)) for side in ("bot", "against"))
    sides = pd.DataFrame({"first": first, "second": second})
    keys = {"better": sides.min(axis=1), "worse": sides.max(axis=1)}
    tests = tests.assign(**keys, is_apart=~tests["is_linked"].astype(bool))
    tests = tests.sort_values(["is_apart", "better", "worse"], kind="stable")
    if len(tests) <= MOST_SENTENCES:
        return list(tests["finding"])
    found = tests[tests["p_holm"] < ALPHA]
    sentences = [tests["finding"].iloc[0]]
    if found.empty:
        return sentences
    largest = found.loc[found["difference"].abs().idxmax(), "finding"]
    share = f"{count(len(found))} of {plural(tests['p'].count(), 'comparison')} found a difference."
    return [
        *sentences,
        share if largest in sentences else f"{share} The largest of them: {largest}",
    ]


def how_sure(data: ReportData, outcome: Outcome | None, tests: pd.DataFrame) -> Iterator[str]:
    """Which tests got the error rate, and when they were chosen."""
    if outcome is None or len(data.bots_of(outcome)) < 2:
        return
    name = outcome.question.name
    if not data.plan.is_declared:
        yield from _undeclared(data, outcome, tests)
        return
    planned = plural((tests["role"] == "primary").sum(), "planned comparison")
    if not data.plan.is_in_protocol:
        when = "That was chosen when this report was made, which may be after the data were seen."
    elif data.origin == "live":
        when = "That was fixed in the study file before the first live worker entered."
    else:
        when = "The study file declares that, and it is fixed when the first live worker enters."
    kind = "measure" if outcome.measure == "effect" else "question"
    if data.leading_race:
        yield f"The goal is the best bot on {name}. {when} All tests between bots are exploratory."
        return
    yield f"The primary {kind} is {name}, with {planned}. {when} All other tests are exploratory."


def _undeclared(data: ReportData, outcome: Outcome, tests: pd.DataFrame) -> Iterator[str]:
    own = _own_tests(data, outcome, tests)
    family = tests.loc[tests["role"].isin(own["role"]), "p"].count()
    if family <= own["p"].count():
        yield "No primary question was declared."
        return
    sentence = f"No primary question was declared, so p is corrected over {plural(family, 'test')}."
    pairs = own[own["kind"] == "pair"]
    alone = (pairs["p_holm_question"] < ALPHA).sum()
    if alone > (pairs["p_holm"] < ALPHA).sum():
        share = f"{count(alone)} of {plural(pairs['p'].count(), 'pair')}"
        sentence += f" Had {outcome.label} been declared, {share} would differ detectably."
    yield sentence
