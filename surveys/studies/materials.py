"""A study's own copies of its personas, tasks and transcripts."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, field, replace
from functools import cache

from chatbots.conversation import Step, Turn
from chatbots.personas import Persona
from chatbots.transcripts import Transcript, TranscriptFile
from surveys.lib.message_text import as_written, one_line
from surveys.models import Dialogue, Message, Seat, Study
from surveys.models.fields import storable
from surveys.study_file.protocol import Protocol
from surveys.study_file.reading import StudyFile, describe_personas
from surveys.study_file.tasks import LIMITS, Task, describe_tasks
from surveys.study_file.transcripts import BUILTIN, describe_sample

WITHDRAWN = "withdrawn"  # The reason on a stored transcript whose author was erased.
NOT_IN_DESIGN = {"name", "pay", "recruiting", "judge"}


@dataclass(frozen=True)
class Materials:
    personas: list[Persona]
    tasks: list[Task]
    transcripts: list[Transcript]  # One that was erased has no turns.
    transcripts_hash: str = field(default="", compare=False)  # Of a study's, as first imported.

    @classmethod
    def of_file(cls, file: StudyFile) -> "Materials":
        return cls(file.personas, file.tasks, list(map(_as_stored, file.transcripts)))

    @classmethod
    def of_study(cls, study: Study) -> "Materials":
        personas = [tuple(facts) for facts in study.personas.values_list("facts", flat=True)]
        return cls(personas, tasks_of(study), _transcripts_of(study), study.transcripts_hash)

    @property
    def match_their_hash(self) -> bool:
        """False after an erasure, and if a release with other fields read the transcripts."""
        return self.transcripts_hash == digest(self.transcripts)

    def without_erased(self, own: "Materials") -> "Materials":
        """A file may still hold transcripts that were erased from the study's copy of it."""
        gone = {(each.id, each.bot): each for each in own.transcripts if not each.turns}
        kept = [gone.get((each.id, each.bot), each) for each in self.transcripts]
        known = own.transcripts_hash if kept == own.transcripts else ""
        return replace(self, transcripts=kept, transcripts_hash=known)

    def changes_in(self, new: "Materials", protocol: Protocol) -> Iterator[str]:
        """What ships with evalsite may differ after an upgrade. The study then keeps its copy."""
        if protocol.personas != "builtin" and new.personas != self.personas:
            yield "personas"
        if protocol.tasks != "builtin" and new.tasks != self.tasks:
            yield "tasks"
        erased = {each.id for each in self.transcripts if not each.turns}
        before, after = (
            [t for t in each.transcripts if t.id not in erased] for each in (self, new)
        )
        if protocol.transcripts not in BUILTIN and before != after:
            yield "transcripts"


def remembering_reader() -> Callable[[Study], Materials]:
    """Reads a study's copies once, and again only after an erasure, which alone changes them."""

    @cache
    def read(study: Study, erased: int) -> Materials:
        return Materials.of_study(study)

    return lambda study: read(study, study.dialogues.filter(reason=WITHDRAWN).count())


def digest(value: object) -> str:
    """A dataclass counts as the list of its fields, as with `astuple`, which is far slower."""
    text = json.dumps(value, sort_keys=True, default=lambda each: list(vars(each).values()))
    return hashlib.sha256(text.encode()).hexdigest()


def design_hash(study: Study) -> str:
    """Covers all that workers meet, the quotas and the analysis plan, and not pay or recruiting."""
    settings = json.loads(study.protocol_json)
    for bot in settings["bots"].values():
        bot.pop("price", None)
    design = {key: settings[key] for key in settings.keys() - NOT_IN_DESIGN}
    personas = list(study.personas.values_list("facts", flat=True))
    # An empty `expected` is left out, so that a hash preregistered without one still holds.
    tasks = [astuple(task)[: 4 if task.expected else 3] for task in tasks_of(study)]
    return digest([design, personas, tasks, study.transcripts_hash, study.weight_hashes])


def tasks_of(study: Study) -> list[Task]:
    """Those that are dealt to workers, which a transcript's task is not."""
    rows = (
        study.tasks.values_list("name", "text", "context", "expected")
        if study.protocol.tasks
        else ()
    )
    return [Task(*row) for row in rows]


def stored_file(study: Study) -> StudyFile:
    """The study as if its file had just been read, but from its own copies."""
    own = Materials.of_study(study)
    account = [*describe_personas(own.personas), *describe_tasks(own.tasks)]
    if own.transcripts:
        account += [_held(own.transcripts), *describe_sample(own.transcripts)]
    weights = {name: study.weights_folder(name) for name in study.weight_hashes}
    return StudyFile(
        study.source,
        study.protocol,
        own.personas,
        weights,
        [],
        {},
        own.tasks,
        own.transcripts,
        account,
    )


def kept_transcripts(study: Study, protocol: Protocol) -> TranscriptFile | None:
    """The study's copy, if `protocol` names the same file and reads it in the same way."""
    keys = ("transcripts", "bot_column", "item_column")
    if any(getattr(protocol, key) != getattr(study.protocol, key) for key in keys):
        return None
    transcripts = _transcripts_of(study)
    return TranscriptFile(transcripts, [_held(transcripts)])


def _held(transcripts: list[Transcript]) -> str:
    return f"Transcripts in the study: {sum(bool(each.turns) for each in transcripts):,}."


def _as_stored(transcript: Transcript) -> Transcript:
    """As it will be read back from the database."""
    return replace(
        transcript,
        turns=tuple(map(_stored_turn, transcript.turns)),
        task_text=as_written(transcript.task_text),
        expected=as_written(transcript.expected),
    )


def _stored_turn(turn: Turn) -> Turn:
    steps = (Step(**storable(step.as_json())) for step in turn.steps)
    return Turn(turn.speaker, as_written(turn.text), tuple(steps))


def task_name(item: str) -> str:
    """It leaves room for a number, in case the name is taken."""
    return one_line(item)[: LIMITS["name"] - 10] or "task"


def _transcripts_of(study: Study) -> list[Transcript]:
    stored = study.dialogues.filter(status=Dialogue.Status.STORED)
    texts = defaultdict(list)
    messages = Message.objects.filter(dialogue__in=stored)
    for pk, text, steps in messages.values_list("dialogue", "text", "steps"):
        texts[pk].append((text, tuple(Step(**step) for step in steps)))
    seats = {(s.dialogue_id, s.kind): s for s in Seat.objects.filter(dialogue__in=stored)}
    transcripts = []
    for dialogue in stored.select_related("arm", "task").order_by("pk"):
        person, bot = seats[dialogue.pk, Seat.Kind.HUMAN], seats[dialogue.pk, Seat.Kind.BOT]
        turns = (
            Turn("human" if position % 2 == person.side else "bot", *said)
            for position, said in enumerate(texts[dialogue.pk])
        )
        transcripts.append(
            Transcript(
                id=dialogue.name,
                bot=dialogue.arm.name,
                turns=tuple(turns),
                item=dialogue.item,
                task_text=dialogue.task.text if dialogue.task else "",
                author=person.author,
                other_author=bot.author,
                human_persona=tuple(person.persona),
                bot_persona=tuple(bot.persona),
                expected=dialogue.expected,
                source_ids=dialogue.source_ids,
                log_outcome=dialogue.log_outcome,
            )
        )
    return transcripts
