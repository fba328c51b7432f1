"""The keys of a study file. `defaults.py` completes them, and `checks.py` sees that they agree."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from surveys.study_file.analysis import Analysis, Stopping
from surveys.study_file.chat import Chat
from surveys.study_file.default_texts import DEFAULT_INSTRUCTIONS
from surveys.study_file.discovery import Discovery
from surveys.study_file.judge import Judge
from surveys.study_file.known_answers import KnownAnswers
from surveys.study_file.language import ENGLISH, Language
from surveys.study_file.partners import HumanSpec, Partner, StoredSpec
from surveys.study_file.questions import Check, ComprehensionCheck, NumericQuestion, Question
from surveys.study_file.questions.base import ColumnName
from surveys.study_file.recruiting import Pay, Quality, Recruiting
from surveys.study_file.section import AnyCase, Line, Markdown, OneOrMany, Section, lower_case
from surveys.study_file.trial_kinds import CHAT, CHAT_PAIR, TRANSCRIPT, TRANSCRIPT_PAIR, TrialKind

FORMAT = 1
MAX_BOT_NAME_CHARS = 100
# The questions that a measure averages. A minus before a name reverses that item.
Items = Annotated[tuple[Annotated[Line, AnyCase], ...], Field(min_length=1), OneOrMany]


class SelfAssessment(Section):
    ask_when_unsure: bool = False  # "Did that answer help?", where the detector cannot tell.
    max_ask_rate: float = Field(0.25, gt=0, le=1)  # As a share of one chat's answers.

    def most_prompts(self, answers: int) -> int:
        return int(round(self.max_ask_rate * answers, 9))


class Contrast(Section):
    """A comparison planned before the data: the mean of `first` less the mean of `second`."""

    name: Line
    first: Annotated[tuple[str, ...], OneOrMany] = Field(min_length=1)
    second: Annotated[tuple[str, ...], OneOrMany] = Field(min_length=1)


class Protocol(Section):
    format: int = FORMAT
    name: Annotated[str, AnyCase]
    title: Line = "Have a short chat and tell us how it went"
    seed: int = 0
    language: Language = ENGLISH  # Of the workers' pages.
    wording: dict[Line, Line] = Field(default_factory=dict)  # In place of ours, by our text.
    consent: Markdown = ""  # By default it is built from what the study does.
    instructions: Markdown = DEFAULT_INSTRUCTIONS
    debrief: Markdown | None = None  # On the last page, for everyone who consented.
    personas: Line = "builtin"  # "builtin", "none" or a file.
    tasks: Line | None = None  # "builtin" or a file.

    # These two keys choose the kind of trial.
    side_by_side: bool = False
    transcripts: Line | None = None  # "builtin" or a file, to be read in place of chatting.
    raters_per_transcript: int = Field(3, ge=1, le=100)
    bot_column: Line | None = None  # Of the transcripts, where the reader cannot tell.
    item_column: Line | None = None
    known_answers: KnownAnswers = Field(default_factory=dict)  # By the transcript's id.
    checks_per_sitting: int = Field(1, ge=1, le=10)  # Trials with known answers.

    # With transcripts, these are the bots that the file names.
    bots: dict[str, Partner] = Field(default_factory=dict, max_length=100)
    # A quota counts rated dialogues. A pair of people gives two, one from each side.
    dialogues_per_bot: int = Field(100, ge=1, le=100_000)
    quotas: dict[str, Annotated[int, Field(ge=1, le=100_000)]] = Field(default_factory=dict)
    dialogues_per_sitting: int = Field(1, ge=1, le=50)  # Side by side, it counts pairs.
    returning_workers: bool = False
    follows: Annotated[Line | None, AnyCase] = None  # The study of which this is a later wave.
    first_answers: tuple[str, ...] = ()  # The questions that such a wave finds answered. Filled in.

    chat: Chat = Chat()
    questions: tuple[Question, ...] = Field(min_length=1, max_length=50)
    measures: dict[ColumnName, Items] = Field(default_factory=dict, max_length=20)
    comprehension_check: ComprehensionCheck | None = None
    attention_check: Check | None = None
    attention_checks: tuple[Check, ...] = Field((), max_length=10)
    discovery: Discovery = Discovery()
    self_assessment: SelfAssessment = SelfAssessment()
    contrasts: tuple[Contrast, ...] = ()
    analysis: Analysis = Analysis()
    stopping: Stopping | None = None
    judge: Judge | None = None

    pay: Pay = Pay()
    recruiting: Recruiting = Recruiting()
    quality: Quality = Quality()

    @property
    def has_personas(self) -> bool:
        return self.personas != "none"

    @property
    def trial_kind(self) -> TrialKind:
        if self.transcripts:
            return TRANSCRIPT_PAIR if self.side_by_side else TRANSCRIPT
        return CHAT_PAIR if self.side_by_side else CHAT

    @property
    def has_one_partner(self) -> bool:
        """Whether a whole sitting is one live chat, so that the sitting itself has an arm."""
        return self.trial_kind.has_partner and self.dialogues_per_sitting == 1

    @property
    def in_every_pair(self) -> str | None:
        """Side by side, a baseline meets each other bot, and needs no quota of its own."""
        return self.analysis.baseline if self.trial_kind.is_pair else None

    @property
    def looks(self) -> int:
        """The most that the stopping rule takes."""
        return self.stopping.looks_for(min(map(self.quota, self.bots))) if self.stopping else 0

    @property
    def checks_in_a_sitting(self) -> int:
        """A worker sees no transcript twice, so few known answers mean few checks."""
        return min(self.checks_per_sitting, len(self.known_answers) // self.trial_kind.shows)

    @property
    def trials_per_sitting(self) -> int:
        return self.dialogues_per_sitting + self.checks_in_a_sitting

    @property
    def control_arms(self) -> list[str]:
        return [name for name, partner in self.bots.items() if partner.kind == "none"]

    @property
    def has_chat(self) -> bool:
        return self.trial_kind.is_live and len(self.control_arms) < len(self.bots)

    @property
    def outcomes(self) -> dict[str, tuple[str, ...]]:
        """The measures, and then every other number that all arms give after the chat."""
        items = {item.removeprefix("-") for each in self.measures.values() for item in each}
        later = self.questions_asked("after") if self.has_one_partner else []
        single = [
            each.name for each in later if isinstance(each, NumericQuestion) and not each.bots
        ]
        return self.measures | {name: (name,) for name in single if name not in items}

    @property
    def primary_question(self) -> Question | None:
        """For a measure, its first item stands in under the measure's name."""
        name = self.analysis.primary or ""
        item = self.measures.get(name, [name])[0].removeprefix("-")
        found = next((each for each in self.questions if each.name == item), None)
        return found and found.model_copy(update={"name": name})

    @property
    def worker_values(self) -> list[str]:
        """The earlier answers and URL parameters that a prompt or a task can name in braces."""
        first = self.questions_asked("before")
        reasons = [f"{each.name}_reason" for each in first if each.reason]
        return [*(each.name for each in first), *reasons, *self.recruiting.keep_parameters]

    @property
    def page_of_checks(self) -> str:
        """Where the attention checks are asked. A control group must get them too."""
        return "after" if self.has_one_partner and self.questions_asked("after") else "rating"

    @property
    def asks_about_partner(self) -> bool:
        return bool(self.questions_about("partner"))

    @property
    def has_later_questions(self) -> bool:
        later = self.questions_asked("after") or self.questions_about("sitting")
        return bool(later) or self.asks_ratings_of(*self.bots)

    @property
    def has_human_arm(self) -> bool:
        return any(isinstance(partner, HumanSpec) for partner in self.bots.values())

    @property
    def has_wizard(self) -> bool:
        return any(partner.kind == "wizard" for partner in self.bots.values())

    @property
    def can_screen_out(self) -> bool:
        return any(question.can_screen_out for question in self.questions)

    @property
    def named_attention_checks(self) -> dict[str, Check]:
        """The checks of both keys, by the question name under which their answers are stored."""
        checks = filter(None, [self.attention_check, *self.attention_checks])
        return {
            "attention_check" if number == 1 else f"attention_check_{number}": check
            for number, check in enumerate(checks, start=1)
        }

    def quota(self, bot: str) -> int:
        if bot == self.in_every_pair:
            return sum(self.quota(other) for other in self.bots if other != bot)
        if isinstance(partner := self.bots[bot], StoredSpec):
            return partner.transcripts * self.raters_per_transcript
        return self.quotas.get(bot, self.dialogues_per_bot)

    def asks_ratings_of(self, *bots: str) -> bool:
        """Whether a trial of these bots has questions other than those inside the chat."""
        has_checks = bool(self.named_attention_checks) and self.page_of_checks == "rating"
        return has_checks or any(
            question.is_for(*bots)
            and question.about not in ("worker", "sitting")
            and not (question.is_asked_in_chat and self.trial_kind.is_live)
            for question in self.questions
        )

    def questions_asked(self, when: Literal["before", "after"]) -> list[Question]:
        """Those about the worker."""
        return [question for question in self.questions if question.when in (when, "both")]

    def questions_about(self, target: str) -> list[Question]:
        return [question for question in self.questions if question.about == target]

    @field_validator("name")
    @classmethod
    def _fits_an_address(cls, name: str) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", name):
            raise ValueError("use up to 50 letters, digits, hyphens and underscores, as in pilot-2")
        return name

    @field_validator("personas")
    @classmethod
    def _keyword_in_any_case(cls, source: str) -> str:
        keyword = lower_case(source).replace("-", "")
        return keyword if keyword in ("builtin", "none") else source

    @field_validator("tasks", "transcripts")
    @classmethod
    def _builtin_in_any_case(cls, source: str | None) -> str | None:
        return "builtin" if source and lower_case(source).replace("-", "") == "builtin" else source

    @field_validator("bots", mode="before")
    @classmethod
    def _names_stand_for_themselves(cls, bots: Any) -> Any:
        if not isinstance(bots, list):
            return bots
        if not all(isinstance(name, str) for name in bots):
            raise ValueError("list the bots' names, or give each bot a table headed [bots.NAME]")
        if len(set(bots)) < len(bots):
            raise ValueError("a bot is listed twice; remove one")
        return {name: name for name in bots}

    @field_validator("bots")
    @classmethod
    def _names_fit_a_table(cls, bots: dict[str, Partner]) -> dict[str, Partner]:
        for name in bots:
            if not name.strip() or not name.isprintable() or len(name) > MAX_BOT_NAME_CHARS:
                raise ValueError(f"give each bot a name of 1 to {MAX_BOT_NAME_CHARS} characters")
        return bots
