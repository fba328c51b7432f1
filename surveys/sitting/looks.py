"""When a stopping rule's next look is due, and what its looks have found so far."""

import math
from collections import Counter, defaultdict
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count

from surveys.models import Look, Study, Trial
from surveys.sitting.assignment import ARM, Places
from surveys.sitting.demand import places_of

OUTCOMES = {
    "different": "found a difference",
    "ruled_out": "ruled one out",
    "undecided": "ended undecided",
    "open": "still open",
}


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
    counts = dict(rated.order_by().values_list(f"{ARM}__name").annotate(Count("pk")))
    is_reached = bool(sizes) and all(counts.get(bot, 0) >= size for bot, size in sizes.items())
    # A study can be full short of its quotas, as when workers never find a human partner.
    if not (is_reached or (counts and places.all_rated())):
        return None
    times = defaultdict(list)
    for bot, rated_at in rated.order_by("rated_at").values_list(f"{ARM}__name", "rated_at"):
        times[bot].append(rated_at)
    if not is_reached:
        return Due(rule.looks, max(each[-1] for each in times.values()))
    reached_at = [times[bot][:size][-1] for bot, size in sizes.items()]
    return Due(number, max([*reached_at, last.data_until] if last else reached_at))


def _sizes(places: Places, last: Look | None, number: int) -> dict[str, int]:
    """No look waits for a bot whose transcripts have all been erased."""
    protocol, quotas = places.protocol, places.quotas()
    assert protocol.stopping
    # A bot that is in every pair slows as the others stop.
    watched = [
        b for b in (last.open_bots if last else protocol.bots) if b != protocol.in_every_pair
    ]
    share = number / protocol.stopping.looks
    return {bot: math.ceil(round(quotas[bot] * share, 9)) for bot in watched if quotas[bot]}


def describe_look(look: Look) -> str:
    rule = look.study.protocol.stopping
    assert rule
    counts = Counter(decision["outcome"] for decision in look.decisions)
    found = ", ".join(f"{counts[key]} {text}" for key, text in OUTCOMES.items() if counts[key])
    text = f"Planned comparisons after look {look.number} of {rule.looks}: {found}."
    if look.ends_study:
        return f"{text} The stopping rule has ended the study, and those under way can finish."
    if look.stopped_bots:
        return f"{text} These bots need no more workers: {', '.join(look.stopped_bots)}."
    return text


def describe_stopping(study: Study, origin: str) -> str:
    """Where the rule stands. It is empty for a study without one."""
    if (rule := study.protocol.stopping) is None:
        return ""
    last = study.last_look(origin)
    if last and last.ends_study:
        return describe_look(last)
    number = last.number + 1 if last else 1
    sizes = sorted(set(_sizes(places_of(study, origin), last, number).values())) or [0]
    size = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if len(sizes) > 1 else "")
    coming = f"Look {number} of {rule.looks} comes when each running bot has {size} done."
    return f"{describe_look(last)} {coming}" if last else coming
