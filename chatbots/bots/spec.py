"""The settings of each kind of bot, as a study file states them and a dialogue stores them."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    JsonValue,
    field_validator,
    model_validator,
)

from chatbots.bots.kinds import KINDS, any_kind_of_settings
from chatbots.bots.placeholders import names_in

KEY_PREFIX = "EVALSITE_KEY_"
ATTEMPTS = 3
DEFAULT_PROMPT = (
    "You are chatting with a stranger, to get to know each other. "
    "Reply with one or two short sentences, as a person would type them."
)
ASSISTANT_PROMPT = "You are a helpful assistant. Answer in the user's language.\n\n{context}"
_ASSISTANT: dict[str, Any] = {"system_prompt": ASSISTANT_PROMPT, "max_reply_chars": 20_000}
NO_SECRETS = "is stored and exported, so it cannot hold a key or password; use `api_key_env`"
_CHANGE_A_SETTING = "Remove or change any setting that it names."

# "equal" is the paper's. "adaptive" takes about as long, but spends its simulations on the
# promising candidates. "fast" does the same with a tenth of them.
Allocation = Literal["equal", "adaptive", "fast"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RerankSettings(Settings):
    """Choosing the candidate with the highest expected DiscoveryScore. Defaults are the paper's."""

    human_model: str = "profile_mixture"
    candidates: int = Field(100, ge=2, le=1000)
    simulations: int = Field(10, ge=1, le=1000)
    k: int = Field(3, ge=1, le=5)
    allocation: Allocation = "equal"


class Price(Settings):
    """For a million tokens, in the study's currency. Reasoning counts as output."""

    input: float = Field(ge=0, le=1_000_000)
    output: float = Field(ge=0, le=1_000_000)

    def of(self, read: float, written: float) -> float:
        return (read * self.input + written * self.output) / 1_000_000


class BaseSpec(Settings):
    # How many candidates `rerank` asks for unless told; None where a kind has only one reply.
    default_candidates: ClassVar[int | None] = None
    # The defaults that change in a study of assistants, whose replies are long.
    assistant_defaults: ClassVar[dict[str, Any]] = {}
    longest_wait: ClassVar[float] = 60  # Seconds, however long a server asks to be left alone.

    rerank: RerankSettings | None = None
    price: Price | None = None
    kind: str  # Each subclass narrows this to its key in KINDS.

    @property
    def computes_locally(self) -> bool:
        return KINDS[self.kind].computes_locally

    @property
    def attempts(self) -> int:
        """How often one turn is tried, in a study or outside one."""
        return ATTEMPTS

    @property
    def has_effects(self) -> bool:
        """Whether running a turn twice could do twice what it does, such as paying a refund."""
        return False

    def placeholders(self) -> dict[str, list[str]]:
        """The names in braces that the study must provide, by the key that holds them."""
        return {}

    def for_assistants(self) -> Self:
        """The same bot, with defaults that suit an assistant wherever the file set nothing."""
        unset = self.assistant_defaults.keys() - self.model_fields_set
        return self.model_copy(update={name: self.assistant_defaults[name] for name in unset})

    @field_validator("rerank", mode="before")
    @classmethod
    def _fill_in_rerank(cls, value: Any) -> Any:
        if value is None or value is False:
            return None
        if cls.default_candidates is None:
            raise ValueError("this kind of bot offers no candidates to re-rank; remove `rerank`")
        if value is True:
            value = {}
        if isinstance(value, dict):
            return {"candidates": cls.default_candidates, **value}
        return value


class NetworkSpec(BaseSpec):
    default_candidates = 100

    kind: Literal["network"] = "network"
    weights: str  # A shipped network's name, or a folder that `train` wrote.
    decoding: Literal["greedy", "beam"] = "greedy"
    beam_width: int = Field(100, ge=1, le=1000)
    block_ngrams: int = Field(0, ge=0, le=10)  # No run of this many words twice in a reply.
    avoid_repeats: bool = False  # Never repeat an earlier reply or question.


class LanguageModelSpec(BaseSpec):
    model: str = Field(min_length=1)
    # `{persona}` marks where the persona goes, which is otherwise added at the end. `{context}`
    # marks where the task's context goes, which is otherwise left out.
    system_prompt: str = Field(DEFAULT_PROMPT, max_length=100_000)
    temperature: float | None = Field(None, ge=0, le=2)  # None leaves the model's own default.
    top_p: float | None = Field(None, gt=0, le=1)
    max_reply_chars: int = Field(1000, ge=20, le=20_000)

    def placeholders(self) -> dict[str, list[str]]:
        return {"system_prompt": names_in(self.system_prompt)}

    @model_validator(mode="after")
    def _candidates_can_differ(self) -> Self:
        if self.rerank and self.temperature == 0:
            raise ValueError(
                "`rerank` needs candidates that differ, so raise `temperature` above 0"
            )
        return self


class RemoteSpec(BaseSpec):
    """A bot behind a server."""

    address_key: ClassVar[str]  # The field that holds its address.
    answers_with: ClassVar[str]
    most_bytes: ClassVar[int] = 2_000_000  # Of an answer, or of one event of a stream.
    cures: ClassVar[dict[int, str]] = {401: "Check the key that `api_key_env` names."}  # By status.

    api_key_env: str | None = None
    timeout_seconds: float = Field(30, gt=0, le=600)
    retries: int = Field(ATTEMPTS - 1, ge=0, le=5)

    @property
    def address(self) -> str:
        return getattr(self, self.address_key)

    @property
    def attempts(self) -> int:
        return self.retries + 1

    @field_validator("api_key_env")
    @classmethod
    def _reserved_prefix(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(rf"{KEY_PREFIX}[A-Z0-9_]+", name):
            raise ValueError(
                f"give the name of an environment variable that starts with {KEY_PREFIX}, "
                f"such as {KEY_PREFIX}OPENAI, and never the key itself"
            )
        return name


def whole_address(address: str, example: str) -> SplitResult:
    parts = urlsplit(address.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"write the whole address, such as {example}")
    if parts.username or parts.password:
        raise ValueError(f"the address {NO_SECRETS}")
    return parts


class OpenAISpec(LanguageModelSpec, RemoteSpec):
    """Any server that speaks OpenAI's chat completions protocol."""

    default_candidates = 5  # Each one is paid for.
    assistant_defaults = _ASSISTANT | {"max_tokens": 4000, "timeout_seconds": 90.0}
    address_key, answers_with = "base_url", "a chat completion"
    cures = RemoteSpec.cures | {
        400: _CHANGE_A_SETTING,
        403: "Check that the key may use this model.",
        404: "Check `model`, and `base_url`, which usually ends in /v1.",
        422: _CHANGE_A_SETTING,
    }

    kind: Literal["openai"] = "openai"
    base_url: str = "https://api.openai.com/v1"
    max_tokens: int = Field(200, ge=1, le=100_000)
    send_seed: bool = True
    # Whether the chat template opens a block of reasoning. None finds out from the replies.
    starts_in_reasoning: bool | None = None
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)  # Sent as it stands.

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, address: str) -> str:
        parts = whole_address(address, "http://localhost:8080/v1")
        if parts.query:
            raise ValueError(f"the address cannot hold a query, and {NO_SECRETS}")
        return parts.geturl().rstrip("/").removesuffix("/chat/completions")


class HuggingFaceSpec(LanguageModelSpec):
    """A chat model that runs in this process. `model` is a name on the Hub, or a folder."""

    default_candidates = 8
    assistant_defaults = _ASSISTANT | {"max_tokens": 600}

    kind: Literal["huggingface"] = "huggingface"
    revision: str = "main"
    max_tokens: int = Field(60, ge=1, le=4096)
    device: str = Field("cpu", pattern=r"^(cpu|mps|cuda(:\d+)?)$")


class PythonSpec(BaseSpec):
    """A class that the site's owner registered. A study file holds its name, never its path."""

    default_candidates = 10

    kind: Literal["python"] = "python"
    plugin: str
    options: dict[str, JsonValue] = Field(default_factory=dict)  # The class's keyword arguments.


class EchoSpec(BaseSpec):
    """Repeats the last message, for load tests and for trying out a study's pages."""

    kind: Literal["echo"] = "echo"
    opening: str = Field("Hello! I repeat whatever you say.", min_length=1)  # If it speaks first.

    def placeholders(self) -> dict[str, list[str]]:
        return {"opening": names_in(self.opening)}


# The settings of a bot of any kind. The union is made when it is first validated, because a new
# kind's module imports this one.
BotSpec = Annotated[
    BaseSpec,
    GetPydanticSchema(
        lambda _, handler: handler.generate_schema(
            Annotated[any_kind_of_settings(), Field(discriminator="kind")]
        )
    ),
]
