"""Reading what a chat completions server answers, whole or in pieces."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

Ending = Literal["whole", "cut", "filtered", "call", "broken"]
# By the finish reasons that servers use. A reply that ends for any other reason was broken off.
_REASONS: dict[Ending, str] = {
    "whole": "stop eos eos_token end_turn stop_sequence complete",
    "cut": "length model_length max_tokens",
    "filtered": "content_filter content_filtered guardrail_intervened refusal safety sensitive "
    "recitation prohibited_content blocklist spii",
    "call": "tool_calls function_call tool_use",
}
ENDINGS = {reason: ending for ending, reasons in _REASONS.items() for reason in reasons.split()}


class _Part(BaseModel):
    type: str | None = None
    text: str | None = None
    thinking: "str | list[_Part] | None" = None

    @property
    def thought(self) -> str:
        if isinstance(self.thinking, list):
            return "".join(part.text or "" for part in self.thinking)
        return self.thinking or (self.text or "") * (self.type in ("thinking", "reasoning"))


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    tool_calls: Any = None
    function_call: Any = None


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _TokenDetails(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _TokenDetails | None = None

    def counts(self) -> dict[str, int | None]:
        # Gemini and xAI bill reasoning, but count it only in the total.
        written = self.completion_tokens
        if self.total_tokens and self.prompt_tokens is not None:
            written = max(written or 0, self.total_tokens - self.prompt_tokens)
        reasoning = (self.completion_tokens_details or _TokenDetails()).reasoning_tokens
        return {
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": written,
            "reasoning_tokens": reasoning or None,
        }


class _Body(BaseModel):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None


@dataclass
class Choice:
    text: str = ""  # As the model wrote it, with any marked reasoning.
    reasoning: str = ""  # From the server's own field for it.
    finish_reason: str | None = None
    calls_a_tool: bool = False
    is_streamed: bool = False

    @property
    def ending(self) -> Ending:
        # Gemini writes "content_filter: SAFETY". A body that parses has come whole, even from a
        # server that gives no reasons, but only a reason shows that a stream has.
        reason = self.finish_reason or ("" if self.is_streamed else "stop")
        ending = ENDINGS.get(reason.lower().partition(":")[0], "broken")
        return "call" if ending == "whole" and self.calls_a_tool else ending

    def add(self, piece: _Choice) -> None:
        self.finish_reason = piece.finish_reason or self.finish_reason
        if not (message := piece.delta or piece.message):
            return
        if isinstance(parts := message.content, list):
            self.text += "".join(part.text or "" for part in parts if part.type == "text")
            self.reasoning += "".join(part.thought for part in parts)
        else:
            self.text += parts or message.refusal or ""
        if isinstance(reasoning := message.reasoning_content or message.reasoning, str):
            self.reasoning += reasoning
        self.calls_a_tool |= bool(message.tool_calls or message.function_call)


@dataclass
class Completion:
    choices: list[Choice] = field(default_factory=list)
    model: str | None = None
    tokens: dict[str, int | None] = field(default_factory=dict)
    error: Any = None  # A server that fails after it has sent the status 200 says so here.

    def add(self, sent: Any, *, is_streamed: bool) -> None:
        """Raises ValueError unless `sent` is a chat completion, or an event of a streamed one."""
        body = _Body.model_validate(sent)
        if body.choices is None and not (is_streamed or body.error):
            raise ValueError("It has no choices.")
        self.error, self.model = body.error or self.error, body.model or self.model
        self.tokens = body.usage.counts() if body.usage else self.tokens
        for piece in body.choices or ():
            if not (is_streamed and self.choices):
                self.choices.append(Choice(is_streamed=is_streamed))
            self.choices[-1].add(piece)
