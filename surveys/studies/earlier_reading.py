"""A later release can find more in an unchanged file, such as tool calls. That changes no study."""

from collections.abc import Iterator
from dataclasses import replace

from chatbots.bots.reasoning import is_unmarked
from chatbots.transcripts import Transcript
from surveys.models import Study
from surveys.studies.materials import Materials
from surveys.study_file.reading import StudyFile

KEPT = (
    "The study keeps its own copy of its {0}, as they were first read. What else is now found in "
    "their file, such as {1}, is not added. To use that, save the study under another `name`."
)


def with_own_copies(
    study: Study, own: Materials, file: StudyFile, new: Materials, is_live: bool
) -> tuple[StudyFile, Materials, list[str]]:
    """The file and its materials, with the study's copies for fuller readings, and notes."""
    notes = []
    if is_live and own.tasks != new.tasks and own.tasks == _unexpecting(new):
        new = replace(new, tasks=own.tasks)
        notes.append(KEPT.format("tasks", "`expected`"))
    # An erasure also parts a copy from its hash, and a study that is not live may still change.
    may_be_earlier = is_live or all(each.turns for each in own.transcripts)
    differs = "transcripts" in own.changes_in(new, file.protocol)
    if differs and may_be_earlier and not own.match_their_hash and _still_holds(new, own):
        protocol = file.protocol.model_copy(update={"bots": study.protocol.bots})
        file, new = replace(file, protocol=protocol), replace(new, transcripts=own.transcripts)
        notes.append(KEPT.format("transcripts", "tool calls"))
    return file, new, notes


def _unexpecting(materials: Materials) -> list[object]:
    return [replace(task, expected="") for task in materials.tasks]


def _still_holds(new: Materials, own: Materials) -> bool:
    """By their lines, since messages may now be joined, split or numbered in another way."""
    found = {line for each in new.transcripts for line in _lines(each)}
    copied = (line for each in own.transcripts for line in _lines(each, but_reasoning=True))
    return bool(own.transcripts) and found.issuperset(copied)


def _lines(transcript: Transcript, but_reasoning: bool = False) -> Iterator[str]:
    texts = [transcript.task_text, transcript.expected]
    for turn in transcript.turns:
        if not but_reasoning or all(map(is_unmarked, turn.text.split("\n\n"))):
            texts.append(turn.text)
        texts += (text for s in turn.steps for text in (s.text, s.arguments, s.result or ""))
    return (line.strip() for text in texts for line in text.split("\n") if line.strip())
