"""Which task a worker gets, once their bot is known. Call with the study locked."""

from collections import Counter
from collections.abc import Sequence

from surveys.lib.seeds import seeded
from surveys.models import Arm, Participation, Seat
from surveys.sitting.assignment import Places


def unmet_tasks(places: Places, worker: Participation) -> list[int]:
    met = set()
    if places.has_history(worker):
        seats = Seat.objects.filter(participation__in=places.sittings_of(worker))
        met = set(seats.values_list("dialogue__task", flat=True))
    return [task for task in places.task_ids if task not in met]


def choose_task(places: Places, worker: Participation, arms: Sequence[Arm]) -> int | None:
    """A random one of the tasks that these bots have had least, and that is new to the worker."""
    with_these: Counter[int] = Counter()
    overall: Counter[int] = Counter()
    ids = {arm.pk for arm in arms}
    for (arm, task), count in places.tally.by_arm_and("task").items():
        overall[task] += count
        with_these[task] += count * (arm in ids)
    unmet = unmet_tasks(places, worker)
    seeded(worker.seed, worker.order, "task").shuffle(unmet)
    return min(unmet, key=lambda task: (with_these[task], overall[task]), default=None)
