"""Transcripts that were read from a log, in a form that needs no other package."""

from dataclasses import dataclass, field

from chatbots.conversation import Turn


@dataclass(frozen=True)
class Transcript:
    id: str  # It differs from that of every other transcript of the file.
    bot: str
    turns: tuple[Turn, ...]  # The sides alternate, and either may open. The "bot" is judged.
    item: str = ""  # The task or prompt, on which two bots' transcripts can be matched.
    task_text: str = ""  # What the person was asked to do.
    author: str = ""  # The person who chatted, as the file names them.
    other_author: str = ""  # The person who was judged, in a chat between two people.
    human_persona: tuple[str, ...] = ()
    bot_persona: tuple[str, ...] = ()
    expected: str = ""  # What should have happened, for raters and the judge.
    # No rater sees these, so two transcripts that differ only in them are the same.
    source_ids: dict[str, str] = field(default_factory=dict, compare=False)  # By their headings.
    log_outcome: dict[str, bool] = field(default_factory=dict, compare=False)  # Did it succeed?


@dataclass(frozen=True)
class TranscriptFile:
    transcripts: list[Transcript]
    account: list[str]  # Lines that say what was taken from the file, to be shown as they are.
