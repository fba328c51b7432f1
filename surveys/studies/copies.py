"""The rows in which a study keeps its materials. They are made before workers have to wait."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import repeat
from typing import Any

from django.db.models import QuerySet

from chatbots.transcripts import Transcript
from surveys.lib.seeds import derive_seed
from surveys.models import Arm, Dialogue, Message, Seat, Study, StudyPersona, StudyTask
from surveys.models.bulk import NewRows
from surveys.models.fields import storable
from surveys.studies.materials import WITHDRAWN, Materials, digest, task_name
from surveys.study_file.tasks import Task


class Copies:
    def __init__(self, materials: Materials, seed: int) -> None:
        self.transcripts = transcripts = materials.transcripts
        self.hash = (materials.transcripts_hash or digest(transcripts)) if transcripts else ""
        self.own_tasks = _tasks_in(transcripts)
        personas = ({"facts": list(facts)} for facts in materials.personas)
        self.personas = NewRows(StudyPersona, personas, ["study"])
        tasks = map(asdict, [*materials.tasks, *self.own_tasks.values()])
        self.tasks = NewRows(StudyTask, tasks, ["study"])
        dialogues = (_dialogue(each, seed) for each in transcripts)
        self.dialogues = NewRows(Dialogue, dialogues, ["study", "arm", "task"])
        seats = (seat for each in transcripts for seat in _seats(each))
        self.seats = NewRows(Seat, seats, ["dialogue"])
        messages = (message for each in transcripts for message in _messages(each))
        self.messages = NewRows(Message, messages, ["dialogue"])

    def store(self, study: Study) -> None:
        """Call in the transaction that makes the study."""
        self.personas.insert(repeat((study.pk,)))
        self.tasks.insert(repeat((study.pk,)))
        if not self.transcripts:
            return
        bots = dict.fromkeys(each.bot for each in self.transcripts)
        only_checks = (bot for bot in bots if bot not in study.protocol.bots)
        Arm.objects.bulk_create(Arm(study=study, name=bot[:100]) for bot in only_checks)
        by_name = dict(study.arms.values_list("name", "pk"))
        arms = {bot: by_name[storable(bot[:100])] for bot in bots}
        # The transcripts' tasks came last.
        tasks = dict(zip(reversed(self.own_tasks), reversed(_ids(study.tasks.all())), strict=False))
        self.dialogues.insert(
            (study.pk, arms[each.bot], tasks.get(each.task_text)) for each in self.transcripts
        )
        stored = list(zip(_ids(study.dialogues.all()), self.transcripts, strict=True))
        self.seats.insert((pk,) for pk, _ in stored for _side in range(2))
        self.messages.insert((pk,) for pk, each in stored for _ in each.turns)
        study.transcripts_hash = self.hash
        study.save(update_fields=["transcripts_hash"])


def _ids(rows: QuerySet[Any]) -> list[int]:
    return list(rows.order_by("pk").values_list("pk", flat=True))


def _tasks_in(transcripts: list[Transcript]) -> dict[str, Task]:
    """By their text. Each is named after its item, unless that name is taken."""
    tasks: dict[str, Task] = {}
    names: set[str] = set()
    for each in transcripts:
        if each.task_text and each.task_text not in tasks:
            name = task_name(each.item)
            if name in names or not each.item:
                name = f"{name}-{len(tasks) + 1}"
            names.add(name)
            tasks[each.task_text] = Task(name, each.task_text)
    return tasks


def _dialogue(each: Transcript, seed: int) -> dict[str, Any]:
    return {
        "seed": derive_seed(seed, "transcript", each.id),
        "status": Dialogue.Status.STORED.value,
        "reason": "" if each.turns else WITHDRAWN,
        "name": each.id,
        "item": each.item,
        "expected": each.expected,
        "source_ids": each.source_ids,
        "log_outcome": each.log_outcome,
    }


def _seats(each: Transcript) -> Iterator[dict[str, Any]]:
    side = int(bool(each.turns) and each.turns[0].speaker == "bot")
    human, bot = Seat.Kind.HUMAN.value, Seat.Kind.BOT.value
    yield {"side": side, "kind": human, "persona": each.human_persona, "author": each.author}
    yield {"side": 1 - side, "kind": bot, "persona": each.bot_persona, "author": each.other_author}


def _messages(each: Transcript) -> Iterator[dict[str, Any]]:
    for position, turn in enumerate(each.turns):
        steps = {"steps": [step.as_json() for step in turn.steps]} if turn.steps else {}
        yield {"position": position, "text": turn.text, **steps}
