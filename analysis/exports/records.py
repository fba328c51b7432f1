"""What an export is written from: a dataset in memory, or a study that is read bit by bit."""

from collections.abc import Iterator
from functools import cached_property

from analysis.dataset import Dataset, View
from analysis.records import Dialogue, Trial

Piece = tuple[str, str]  # The name of a file, and the next part of its text.


class Records:
    """Gives a dataset's records one at a time. `StudyRecords` does so from the database."""

    def __init__(self, dataset: Dataset) -> None:
        self.head = dataset  # It has the study and every sitting, and need have nothing else.
        self.study, self.sittings = dataset.study, dataset.sittings
        self.remarks: list[str] = []  # What a writer wants the user to know.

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
        """Datasets that between them hold each dialogue once, with the trials that show it."""
        yield self.head

    def trials(self) -> Iterator[Trial]:
        return iter(self.head.trials)

    def batches(self) -> Iterator[Dataset]:
        """Datasets that between them hold each trial once, with the dialogues that it shows."""
        yield self.head

    def views_by_trial(self) -> Iterator[tuple[View, ...]]:
        return (views for batch in self.batches() for views in batch.views_by_trial())

    def views(self) -> Iterator[View]:
        return (view for views in self.views_by_trial() for view in views)

    @property
    def has_steps(self) -> bool:
        return any(message.steps for each in self.head.dialogues for message in each.messages)

    @cached_property
    def has_simulated(self) -> bool:
        return "simulated" in self.head.origins
