"""When a stopping rule's next look is due, and what its looks have found so far."""

import math
from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count

from surveys.models import Look, Study, Trial
from surveys.models.trial import ARM_NAME
from surveys.sitting.assignment import Places
from surveys.sitting.demand import places_of
from surveys.study_file.protocol import Protocol

OUTCOMES = {
    "different": "found a difference",
    "ruled_out": "ruled one out",
    "undecided": "ended undecided",
    "open": "still open",
}
STANDINGS = {"open": "Still running", "best": "The winner", "undecided": "Could still be best"}


class Due(NamedTuple):
    number: int
    data_until: datetime


def due_look(study: Study, origin: str) -> Due | None:
    """Look k of K is due once each bot with an open comparison has k/K of its quota rated.

    It sees the data as it was at that moment, so it finds the same however late it is taken.
    """
    rule, last = study.protocol.stopping, study.last_look(origin)
    if rule is None or (last and last.ends_study):
        return None
    number = last.number + 1 if last else 1
    places = places_of(study, origin)
    sizes = _sizes(places, last, number)
    rated = Trial.objects.of(study, origin).counted().rated()
    counts = dict(rated.order_by().values_list(ARM_NAME).annotate(Count("pk")))
    is_reached = bool(sizes) and all(counts.get(bot, 0) >= size for bot, size in sizes.items())
    # A study can be full short of its quotas, as when workers never find a human partner.
    if not (is_reached or (counts and places.all_rated())):
        return None
    times = defaultdict(list)
    for bot, rated_at in rated.order_by("rated_at").values_list(ARM_NAME, "rated_at"):
        times[bot].append(rated_at)
    if not is_reached:
        return Due(study.protocol.looks, max(each[-1] for each in times.values()))
    reached_at = [times[bot][:size][-1] for bot, size in sizes.items()]
    return Due(number, max([*reached_at, last.data_until] if last else reached_at))


def _sizes(places: Places, last: Look | None, number: int) -> dict[str, int]:
    """No look waits for a bot whose transcripts have all been erased."""
    protocol, quotas = places.protocol, places.quotas()
    # A bot that is in every pair slows as the others stop.
    watched = [
        b for b in (last.open_bots if last else protocol.bots) if b != protocol.in_every_pair
    ]
    share = number / protocol.looks
    return {bot: math.ceil(round(quotas[bot] * share, 9)) for bot in watched if quotas[bot]}


def describe_look(look: Look) -> str:
    protocol = look.study.protocol
    if protocol.stopping and protocol.stopping.goal == "best":
        return _describe_race(look)
    counts = Counter(decision["outcome"] for decision in look.decisions)
    found = ", ".join(f"{counts[key]} {text}" for key, text in OUTCOMES.items() if counts[key])
    text = f"Planned comparisons after look {look.number} of {protocol.looks}: {found}."
    if look.ends_study:
        return f"{text} The stopping rule has ended the study, and those under way can finish."
    if look.stopped_bots:
        return f"{text} These bots need no more workers: {', '.join(look.stopped_bots)}."
    return text


def _describe_race(look: Look) -> str:
    left = [each["first"][0] for each in look.decisions if each["outcome"] != "dropped"]
    text = f"After look {look.number} of {look.study.protocol.looks}"
    if len(left) == 1:
        return (
            f"{text}, {left[0]} is the winner. The stopping rule has ended the study, and those "
            "under way can finish."
        )
    if look.ends_study:
        return f"{text}, the quota has ended, and these could still be best: {', '.join(left)}."
    if not look.stopped_bots:
        return f"{text}, all {len(left)} bots are still running."
    return f"{text}, {len(left)} of {len(look.decisions)} bots are running: {', '.join(left)}."


def describe_bots(study: Study, origin: str) -> dict[str, str]:
    """Where each bot stands in the search for the best, or that it has no comparison left."""
    rule, look = study.protocol.stopping, study.last_look(origin)
    if rule is None or look is None:
        return {}
    if rule.goal != "best":
        return dict.fromkeys(look.stopped_bots, "Stopped, with no comparison left open")
    return {each["first"][0]: _standing(study.protocol, each) for each in look.decisions}


def _standing(protocol: Protocol, decision: dict[str, Any]) -> str:
    if decision["outcome"] != "dropped":
        return STANDINGS[decision["outcome"]]
    text = f"Out since look {decision['look']}"
    if decision["difference"] is None:
        return text
    kinds = {each.type for each in protocol.questions if each.name == protocol.analysis.primary}
    gap = f"{abs(decision['difference']):.2f}"
    if kinds & {"choice", "persona_guess"}:
        gap = f"{100 * abs(decision['difference']):.0f} percentage points"
    elif kinds & {"vote", "preference"}:
        gap += " in log-odds"
    return f"{text}, when it was {gap} behind {decision['second'][0]}"


def describe_stopping(study: Study, origin: str) -> str:
    """Where the rule stands. It is empty for a study without one."""
    if study.protocol.stopping is None:
        return ""
    last = study.last_look(origin)
    if last and last.ends_study:
        return describe_look(last)
    number = last.number + 1 if last else 1
    sizes = sorted(set(_sizes(places_of(study, origin), last, number).values())) or [0]
    size = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if len(sizes) > 1 else "")
    coming = f"Look {number} of {study.protocol.looks} comes when each running bot has {size} done."
    return f"{describe_look(last)} {coming}" if last else coming
