"""The records that every reader produces, and that `export --format jsonl` stores.

A dialogue is about speaking, and a trial is about rating. Adding an optional field keeps the
version. Any other change raises it.
"""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, PlainSerializer, model_validator

from chatbots.conversation import Step
from surveys.study_file.partners import Partner
from surveys.study_file.protocol import Protocol

RECORD_VERSION = 3
READABLE_VERSIONS = (1, 2, 3)

Origin = Literal["live", "pilot", "simulated"]
ORIGINS: tuple[Origin, ...] = ("live", "pilot", "simulated")  # In order of preference.
SIMULATED_NOTICE = (
    "Simulated workers: the ratings are random or planted, and say nothing about the bots."
)

Outcome = Literal["rated", "in_progress", "left"]
When = Literal["before", "after"]  # The chat, or the place of one in an arm that has none.
WHEN: tuple[When, ...] = ("before", "after")
JUDGE = "judge"  # The rater of a judge's trial. After a colon, it also ends the trial's id.
AWAITED = "awaited"  # The status of someone who is invited to a later wave and has not come.
VOTES = ("a", "b", "tie", "both_bad")  # The values that an answer to a vote can take.

# What an answer's value is, which decides how reports and exports treat it.
ValueKind = Literal["number", "option", "options", "text", "special"]
VALUE_KINDS: dict[str, ValueKind] = {
    "scale": "number",
    "slider": "number",
    "choice": "option",
    "checklist": "options",
    "text": "text",
    "persona_guess": "special",
    "preference": "special",
    "vote": "special",
    "span": "special",
    "rewrite": "special",
}

_FIELD_SETS: dict[frozenset[str], set[str]] = {}


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def model_post_init(self, context: Any) -> None:
        """Pydantic's set of the given fields is most of a small record's size, so share it."""
        given = self.model_fields_set
        shared = _FIELD_SETS.setdefault(frozenset(given), given)
        object.__setattr__(self, "__pydantic_fields_set__", shared)


class Question(Record):
    name: str
    type: str = "scale"
    about: Literal["partner", "reply", "step", "trial", "turn", "sitting", "worker"] = "partner"
    text: str = ""
    min: float | None = None
    max: float | None = None
    labels: dict[int, str] = {}
    options: tuple[str, ...] = ()
    when: Literal["before", "after", "both"] = "before"  # For a question about the worker.
    bots: tuple[str, ...] = ()  # The arms in which it is asked, if not all.
    value_kind: ValueKind | None = None  # For a type that is not in VALUE_KINDS.

    @property
    def holds(self) -> ValueKind:
        """The answers to a type that does not say what it holds are kept as text."""
        return self.value_kind or VALUE_KINDS.get(self.type, "text")

    @property
    def is_numeric(self) -> bool:
        return self.holds == "number"

    @property
    def is_vote(self) -> bool:
        return self.type == "vote"

    @property
    def is_about_dialogue(self) -> bool:
        """Whether it is asked about one dialogue, or about the replies in one."""
        return self.about in ("partner", "reply") and not self.is_vote

    @property
    def is_rating(self) -> bool:
        """Whether it gives each dialogue a number: directly, or as the mean over its replies."""
        return self.is_numeric and self.is_about_dialogue


class Measure(Question):
    """The mean of one or more numeric answers about the worker, on which the arms are compared."""

    about: Literal["worker"] = "worker"
    min: float
    max: float
    after: tuple[str, ...] = Field(min_length=1)  # The items. A leading minus reverses one.
    before: tuple[str, ...] = ()
    is_in_protocol: bool = False


class Answer(Record):
    question: str
    # A number, an option, the ticked options or text; one of VOTES; the chosen persona's index;
    # the preferred bot, or "" for none; or whatever JSON value another type of question stores.
    value: int | float | str | tuple[Any, ...] | dict[str, Any] | None = None
    correct: bool | None = None  # For a persona guess or a check.
    reason: str = ""
    message: int | None = Field(None, ge=0)  # The position of the reply that was rated.
    step: int | None = Field(None, ge=0)  # The place among that reply's steps, of any kind.
    turn: int | None = Field(None, ge=1)  # For a vote after each turn: how many replies each gave.
    when: When | None = None  # For an answer about the worker.


class Message(Record):
    seat: Literal[0, 1]
    text: str
    steps: tuple[Annotated[Step, PlainSerializer(Step.as_json)], ...] = ()
    sent_at: AwareDatetime | None = None
    latency: float | None = None  # Seconds that a bot took.
    lateness: float | None = None  # Seconds by which that passed the typing delay.
    details: dict[str, Any] = {}


class Seat(Record):
    kind: Literal["human", "bot", "wizard"]
    persona: tuple[str, ...] = ()
    bot_settings: dict[str, Any] = {}
    author: str = ""  # The pseudonym of the person who spoke here in a stored transcript.
    fact_pool: tuple[str, ...] = ()
    guess_options: tuple[tuple[str, ...], ...] = ()


class Dialogue(Record):
    id: str
    bot: str
    origin: Origin = "live"
    status: str = "rated"
    reason: str = ""
    excluded_reason: str = ""
    is_fallback: bool = False
    seed: int | None = None
    started_at: AwareDatetime | None = None
    ended_at: AwareDatetime | None = None
    seconds: float | None = None
    seats: tuple[Seat, Seat]
    messages: tuple[Message, ...] = ()
    task: str = ""
    item: str = ""  # What it shares with other dialogues, if not a task: a prompt or a transcript.
    is_stored: bool = False  # It was imported to be rated, so its origin is each trial's.
    name: str = ""  # Its id in the file from which it was imported.
    source_ids: dict[str, str] = {}  # All its ids there, such as a trace's, by their headings.
    expected: str = ""  # What should have happened, as that file says.
    log_outcome: dict[str, bool] = {}  # Whether that file calls it a success: {"reward": True}.
    source: str = ""  # The study or file that it came from, in a report on several.


class Shown(Record):
    """One of a trial's dialogues, with the rater's answers about it and about its replies."""

    dialogue: str = ""  # Its id. This is empty if the source has no transcript.
    bot: str = ""  # Needed only if there is no dialogue to name it.
    judged: Literal[0, 1] = 1  # The seat whose messages are rated.
    answers: tuple[Answer, ...] = ()

    @model_validator(mode="after")
    def _names_something(self) -> "Shown":
        if not (self.dialogue or self.bot):
            raise ValueError("give the id of a dialogue, or the name of a bot")
        return self


class Trial(Record):
    """What one rater was shown at once: one dialogue, or two side by side (A first, then B)."""

    id: str
    shown: tuple[Shown] | tuple[Shown, Shown]
    rater: str = ""
    sitting: str = ""
    order: int = 0
    origin: Origin = "live"
    outcome: Outcome = "rated"
    reason: str = ""  # Why the rater left.
    excluded_reason: str = ""
    task: str = ""
    item: str = ""
    is_check: bool = False  # Its answer is known. It flags the rater, and counts in no result.
    is_judge: bool = False  # The rater is a model, whose answers never mix with people's.
    flags: tuple[str, ...] = ()
    started_at: AwareDatetime | None = None
    ended_at: AwareDatetime | None = None
    answers: tuple[Answer, ...] = ()  # About the trial as a whole, such as votes.
    source: str = ""


class Sitting(Record):
    """One worker's visit, whether or not it reached a dialogue.

    A later wave also has one, without `entered_at`, for each person who has not come back.
    """

    id: str
    rater: str
    origin: Origin
    source: str = ""
    status: str
    reason: str = ""
    bot: str = ""  # The arm that they were given, in a study with one chat for each sitting.
    item: str = ""  # What they share with other people, if no dialogue says so.
    excluded_reason: str = ""
    skips_delays: bool = False  # A rehearsal had turned the typing delay off.
    entered_at: AwareDatetime | None = None
    consented_at: AwareDatetime | None = None
    ended_at: AwareDatetime | None = None
    pay: int | None = None  # Reward and bonuses, in minor units of the study's currency.
    cost: int | None = None  # All that it cost the researcher, finished or not, with fees.
    answers: tuple[Answer, ...] = ()  # About the whole sitting, or about the worker.
    worker_id: str | None = None  # The platform's ids, only when the researcher asks for them.
    session_id: str | None = None
    parameters: dict[str, str] = {}  # The URL parameters that the study asked to keep.


class Scoring(Record):
    """Everything that DiscoveryScore depends on besides the dialogue."""

    human_model: str = "profile_mixture"
    weights_hash: str = ""  # Empty to take whichever weights have that name now.
    pool_size: int = Field(30, ge=2)
    k: Annotated[int, Field(ge=1)] | Literal["persona"] = 3
    fact_set: str = ""  # A hash of the facts that a study drew its pools from.
    seed: int = 0
    temperature: float = Field(1.0, gt=0)


class PlannedContrast(Record):
    name: str
    first: tuple[str, ...] = Field(min_length=1)
    second: tuple[str, ...] = Field(min_length=1)


class Task(Record):
    name: str
    text: str = ""
    context: str = ""  # What only the bot was told.
    expected: str = ""  # What a good bot does, which neither the bot nor the worker was told.


class Decision(Record):
    """Where a planned comparison stood at the last look that it took part in."""

    origin: Origin = "live"
    question: str = ""  # A checklist has one comparison for each option, as "errors: Vague".
    first: tuple[str, ...] = Field(min_length=1)
    second: tuple[str, ...] = Field(min_length=1)
    look: int
    outcome: Literal["open", "different", "ruled_out", "undecided", "best", "dropped"]
    data_until: AwareDatetime | None = None  # The look saw the ratings that were complete by then.
    n: int = 0
    # These allow for the looks, and `p` also for the other planned comparisons.
    difference: float | None = None
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    own_p: float | None = None


class Usage(Record):
    """The tokens that one model was paid for, over all its attempts of one kind."""

    bot: str  # Empty for the judge.
    origin: Origin | None = None  # Of the workers' chats. Checks and judging have none.
    is_rated: bool = False  # Whether these chats ran to their end and were rated.
    chats: int = 0
    prompt_tokens: int
    completion_tokens: int  # Reasoning included.


class Study(Record):
    name: str
    questions: tuple[Question, ...] = ()
    measures: tuple[Measure, ...] = ()
    bots: tuple[str, ...] = ()
    contrasts: tuple[PlannedContrast, ...] = ()
    scoring: Scoring = Scoring()
    currency: str = ""
    protocol: Protocol | None = None  # The study file with its defaults. A log has none.
    status: str = ""  # Whether it was open, paused or closed when it was read.
    design_hash: str = ""  # As `study preregister` prints it.
    tasks: tuple[Task, ...] = ()
    decisions: tuple[Decision, ...] = ()  # Only a study with a stopping rule has any.
    usage: tuple[Usage, ...] = ()  # Of the models that have a price.

    @property
    def bot_settings(self) -> dict[str, Partner]:
        return self.protocol.bots if self.protocol else {}

    @property
    def chatless(self) -> list[str]:
        """The arms in which nobody chats."""
        return self.protocol.control_arms if self.protocol else []

    def column_of(self, question: str, when: When | None) -> str:
        """The heading of a worker's answer in an export. One that can be given twice says when."""
        is_twice = any(each.name == question and each.when == "both" for each in self.questions)
        is_twice |= any(
            question in (m.name, *(i.lstrip("-") for i in m.after)) for m in self.measures
        )
        return f"{question}_{when}" if when and is_twice else question
