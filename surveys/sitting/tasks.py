"""Which task a worker gets, once their bot is known. Call with the study locked."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Count, QuerySet

from surveys.lib.seeds import seeded
from surveys.models import Arm, Participation, StudyTask, Trial
from surveys.models.trial import ARM

TASK = "showings__seat__dialogue__task"  # From a trial.


def unmet_tasks(worker: Participation) -> QuerySet[StudyTask]:
    theirs = Trial.objects.of(worker.study, worker.origin).filter(participation__rater=worker.rater)
    return worker.study.tasks.exclude(pk__in=list(theirs.values_list(TASK, flat=True)))


def choose_task(worker: Participation, arms: Sequence[Arm]) -> StudyTask | None:
    """A random one of the tasks that these bots have had least, and that is new to the worker."""
    with_these: Counter[int] = Counter()
    overall: Counter[int] = Counter()
    counted = Trial.objects.of(worker.study, worker.origin).counted().order_by()
    ids = {arm.pk for arm in arms}
    for arm, task, count in counted.values_list(ARM, TASK).annotate(Count("pk")):
        overall[task] += count
        with_these[task] += count * (arm in ids)
    unmet = list(unmet_tasks(worker).values_list("pk", flat=True))
    seeded(worker.seed, worker.order, "task").shuffle(unmet)
    chosen = min(unmet, key=lambda task: (with_these[task], overall[task]), default=None)
    return None if chosen is None else worker.study.tasks.get(pk=chosen)
