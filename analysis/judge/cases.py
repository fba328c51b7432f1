"""Which dialogues and pairs a judge is asked about, and in what order."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from analysis.dataset import Dataset, View
from analysis.judge.form import Field, fields_for
from analysis.judge.prompt import request_text
from analysis.records import Sitting, Task
from surveys.sitting.worker_values import as_values, filled

Key = tuple[tuple[str, int], ...]  # Each dialogue's id and its rated side, in the order shown.


@dataclass(frozen=True)
class Case:
    """One request: a dialogue alone, or two in one of their orders."""

    shown: tuple[View, ...]
    fields: Sequence[Field]
    task: Task | None

    @property
    def key(self) -> Key:
        return _key(self.shown)

    @cached_property
    def text(self) -> str:
        return request_text(self.shown, self.fields, self.task)


def cases_of(dataset: Dataset) -> list[Case]:
    """What people rated, and then the stored transcripts that nobody has rated.

    Each part is shuffled, so a run that stops early has judged a random sample.
    """
    trials = dataset.views_by_trial()
    rated = [views for views in trials if all(view.standing == "analysed" for view in views)]
    checks = dataset.check_ids()
    stored = [
        (View(dialogue, side=int(dialogue.seats[0].kind != "human")),)
        for dialogue in dataset.dialogues
        if dialogue.is_stored and dialogue.id not in checks and dialogue.bot in dataset.study.bots
    ]
    tasks = {task.name: task for task in dataset.study.tasks}
    sittings = {sitting.id: sitting for sitting in dataset.sittings}
    cases: dict[Key, Case] = {}
    for part in (rated, stored):
        for views in sorted(part, key=_shuffled):
            for shown in _requests(views):
                fields = fields_for(shown, dataset.study)
                if fields and all(view.replies for view in shown):
                    task, sitting = tasks.get(shown[0].task), sittings.get(shown[0].trial.sitting)
                    cases.setdefault(
                        _key(shown), Case(shown, fields, _as_shown(task, sitting, dataset))
                    )
    return list(cases.values())


def _as_shown(task: Task | None, sitting: Sitting | None, dataset: Dataset) -> Task | None:
    """The task as this worker read it, with their own first answers in it."""
    if not (task and sitting and (protocol := dataset.study.protocol) and protocol.tasks):
        return task
    first = (answer for answer in sitting.answers if answer.when == "before")
    values = as_values(protocol, first, sitting.parameters)
    texts = {"text": task.text, "expected": task.expected}
    return task.model_copy(update={key: filled(text, values) for key, text in texts.items()})


def _requests(views: tuple[View, ...]) -> Iterator[tuple[View, ...]]:
    yield from ((view,) for view in views)
    if len(views) == 2:
        yield from (views, views[::-1])


def _key(shown: Sequence[View]) -> Key:
    return tuple((view.dialogue.id, 1 - view.side) for view in shown)


def _shuffled(views: Sequence[View]) -> bytes:
    return hashlib.sha256(repr(sorted(_key(views))).encode()).digest()
