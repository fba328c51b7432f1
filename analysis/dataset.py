"""A study or a log in memory, and the rows that a report takes from it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from analysis.records import (
    ORIGINS,
    Answer,
    Dialogue,
    Message,
    Origin,
    Seat,
    Shown,
    Sitting,
    Study,
    Trial,
)
from chatbots.bots.base import Turn
from chatbots.errors import UserError

# For a view of a dialogue that nobody has rated.
UNRATED = Trial(id="", shown=(Shown(bot="any"),), outcome="in_progress")


@dataclass(frozen=True, slots=True)
class View:
    """One rater's view of one dialogue. Two people who rated each other give two views."""

    dialogue: Dialogue
    side: int  # The seat opposite the judged one. In a live chat it is the rater's own.
    trial: Trial = UNRATED
    position: int = 0  # In a trial of two dialogues, 0 is A and 1 is B.

    @property
    def seat(self) -> Seat:
        return self.dialogue.seats[self.side]

    @property
    def partner(self) -> Seat:
        return self.dialogue.seats[1 - self.side]

    @property
    def transcript(self) -> list[Turn]:
        """With the judged seat as "bot", and the other as "human"."""
        return [
            Turn("human" if message.seat == self.side else "bot", message.text, message.steps)
            for message in self.dialogue.messages
        ]

    @property
    def replies(self) -> list[Message]:
        return [message for message in self.dialogue.messages if message.seat != self.side]

    @property
    def standing(self) -> str:
        """One of analysed, check, excluded, fallback, left and in_progress."""
        if self.trial.outcome != "rated":
            return self.trial.outcome
        if self.trial.is_check:
            return "check"
        if self.excluded_reason:
            return "excluded"
        return "fallback" if self.dialogue.is_fallback else "analysed"

    @property
    def excluded_reason(self) -> str:
        return self.trial.excluded_reason or self.dialogue.excluded_reason

    @property
    def task(self) -> str:
        return self.trial.task or self.dialogue.task

    @property
    def item(self) -> str:
        """The task, prompt or transcript that the source names. It is empty if none is named."""
        return self.trial.item or self.dialogue.item or self.task

    @property
    def answers(self) -> tuple[Answer, ...]:
        return self.trial.shown[self.position].answers

    @property
    def is_blank(self) -> bool:
        """Whether it is only the name of a bot on one side of a vote."""
        return not (self.dialogue.id or self.answers)

    def answers_to(self, question: str) -> list[Answer]:
        return [answer for answer in self.answers if answer.question == question]


def sliced(text: str, start: int, end: int) -> str:
    return text[start:end]


@dataclass(frozen=True)
class Dataset:
    study: Study
    dialogues: list[Dialogue]
    sittings: list[Sitting] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # Unusable records, by reason.
    notes: list[str] = field(default_factory=list)  # How the reader understood the file.
    trials: list[Trial] = field(default_factory=list)
    readings: list[Any] = field(default_factory=list)  # What each reader took from its file.
    # Gives a slice of a message for showing. A reader who may not see all of one gets another.
    quote: Callable[[str, int, int], str] = sliced

    def views_by_trial(self, *, judges: bool = False) -> Iterator[tuple[View, ...]]:
        """The one or two views of each person's trial, or with `judges` of each model's."""
        trials = [trial for trial in self.trials if trial.is_judge == judges]
        by_id = {dialogue.id: dialogue for dialogue in self.dialogues}
        for trial in trials:
            if all(shown.dialogue in by_id for shown in trial.shown if shown.dialogue):
                yield tuple(
                    View(by_id.get(shown.dialogue) or _blank(shown.bot), 1 - shown.judged, trial, i)
                    for i, shown in enumerate(trial.shown)
                )

    def views(self, *, judges: bool = False) -> Iterator[View]:
        return (view for views in self.views_by_trial(judges=judges) for view in views)

    def analysed(self, *, judges: bool = False) -> list[View]:
        return [view for view in self.views(judges=judges) if view.standing == "analysed"]

    def check_ids(self) -> set[str]:
        """The stored transcripts with known answers, whether or not anyone has seen them yet."""
        known = self.study.protocol.known_answers if self.study.protocol else {}
        named = {each.id for each in self.dialogues if each.is_stored and each.name in known}
        return named | {each.dialogue for t in self.trials if t.is_check for each in t.shown}

    @property
    def origins(self) -> list[Origin]:
        """Those with a rated trial, then the others that anyone entered."""
        trials = [views[0].trial for views in self.views_by_trial()]
        rated = {trial.origin for trial in trials if trial.outcome == "rated"}
        seen = {trial.origin for trial in trials} | {sitting.origin for sitting in self.sittings}
        seen |= {dialogue.origin for dialogue in self.dialogues if not dialogue.is_stored}
        return [origin for tier in (rated, seen - rated) for origin in ORIGINS if origin in tier]

    def choose_origin(self, wanted: str | None = None) -> Origin:
        origins = self.origins
        if wanted is None:
            return (origins or ORIGINS)[0]
        for origin in origins:
            if origin == wanted.lower():
                return origin
        cure = f"Choose {' or '.join(origins)}." if origins else "It is empty so far."
        raise UserError(f"{self.study.name} has no {wanted} dialogues. {cure}")

    def only(self, origin: Origin) -> "Dataset":
        """Stored transcripts belong to no origin, so they all stay, with a judge's answers."""
        stored = {dialogue.id for dialogue in self.dialogues if dialogue.is_stored}
        trials = [
            trial
            for trial in self.trials
            if trial.origin == origin or (trial.is_judge and trial.shown[0].dialogue in stored)
        ]
        return replace(
            self,
            dialogues=[each for each in self.dialogues if each.is_stored or each.origin == origin],
            sittings=[sitting for sitting in self.sittings if sitting.origin == origin],
            trials=trials,
        )


@lru_cache(maxsize=1024)
def _blank(bot: str) -> Dialogue:
    """Stands in for a dialogue of which the source names only the bot."""
    return Dialogue(id="", bot=bot, seats=(Seat(kind="human"), Seat(kind="bot")))
