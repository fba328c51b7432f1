"""A stored study, read a few hundred dialogues at a time so that its size does not matter."""

from collections.abc import Iterator
from dataclasses import replace

from django.db.models import Q, QuerySet

from analysis.dataset import Dataset, View
from analysis.readers.database import read_head
from analysis.readers.database_records import read_records, read_trials
from analysis.readers.judgements import read_judgements
from analysis.records import Dialogue, Trial
from surveys import models

BATCH = 250
STORED = models.Dialogue.Status.STORED
Piece = tuple[str, str]  # The name of a file, and the next part of its text.


class Records:
    """Workers may go on writing meanwhile, so the trials are those that existed at the start."""

    def __init__(
        self, study: models.Study, origin: str | None = None, *, platform_ids: bool = False
    ) -> None:
        trials = models.Trial.objects.filter(participation__study=study)
        # Trials are listed first, so that each one's sitting and dialogues are sure to be read.
        listed = list(trials.values_list("pk", "participation__origin"))
        head, dialogues = read_head(study, platform_ids=platform_ids), study.dialogues.all()
        if origin:
            head = head.only(head.choose_origin(origin))
            dialogues = dialogues.filter(Q(origin=origin) | Q(status=STORED))
        self.head = head  # The study and its sittings, without any dialogue or trial.
        self.study, self.sittings = head.study, head.sittings
        self.has_simulated = "simulated" in head.origins
        self.remarks: list[str] = []  # What a writer wants the user to know.
        self._trial_ids = [pk for pk, own in listed if origin in (None, own)]
        rows = list(dialogues.order_by("pk").values_list("pk", "origin", "status"))
        self._dialogue_ids = [pk for pk, _, _ in rows]
        self._study, self._origin, self._rows = study, origin, rows
        self._platform_ids = platform_ids

    @property
    def size(self) -> int:
        return len(self._dialogue_ids)

    @property
    def has_steps(self) -> bool:
        return models.Message.objects.filter(dialogue__study=self._study).exclude(steps=[]).exists()

    def dialogues(self) -> Iterator[tuple[Dialogue, list[View | None]]]:
        """Each with the view of the person who chatted in each of its seats, if one did."""
        for batch in self._dialogue_batches():
            rated = {
                (shown.dialogue, 1 - shown.judged): (trial, position)
                for trial in batch.trials
                for position, shown in enumerate(trial.shown)
                if not trial.is_judge
            }
            for dialogue in batch.dialogues:
                own = [not dialogue.is_stored and rated.get((dialogue.id, side)) for side in (0, 1)]
                yield dialogue, [View(dialogue, i, *at) if at else None for i, at in enumerate(own)]

    def _dialogue_batches(self) -> Iterator[Dataset]:
        for start in range(0, self.size, BATCH):
            ids = self._dialogue_ids[start : start + BATCH]
            chosen = models.Dialogue.objects.filter(pk__in=ids)
            dialogues, trials = read_records(chosen, platform_ids=self._platform_ids)
            yield replace(self.head, dialogues=dialogues, trials=trials)

    def trials(self) -> Iterator[Trial]:
        for chosen in self._trial_batches():
            yield from read_trials(chosen)
        # A judge's trial needs only its dialogue's id and origin, and a stored one counts as live.
        known = [
            Dialogue.model_construct(id=str(pk), origin="live" if status == STORED else own)  # type: ignore[call-arg, arg-type]
            for pk, own, status in self._rows
        ]
        judged = read_judgements(self._study, known)
        yield from (trial for trial in judged if self._origin in (None, trial.origin))

    def views_by_trial(self) -> Iterator[tuple[View, ...]]:
        return (views for batch in self.batches() for views in batch.views_by_trial())

    def batches(self) -> Iterator[Dataset]:
        """Datasets that between them hold each trial once, with the dialogues that it shows."""
        for chosen in self._trial_batches():
            shown = models.Showing.objects.filter(trial__in=chosen).values("seat__dialogue")
            dialogues, trials = read_records(models.Dialogue.objects.filter(pk__in=shown), chosen)
            yield replace(self.head, dialogues=dialogues, trials=trials)

    def _trial_batches(self) -> Iterator[QuerySet[models.Trial]]:
        for start in range(0, len(self._trial_ids), BATCH):
            yield models.Trial.objects.filter(pk__in=self._trial_ids[start : start + BATCH])
