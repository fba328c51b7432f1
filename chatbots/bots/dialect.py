"""The ways in which servers differ over a request, and learning them from a server's refusal."""

import re
from dataclasses import dataclass, replace
from typing import Any

from chatbots.bots.base import Conversation
from chatbots.bots.prompting import chat_messages, turn_seed
from chatbots.bots.spec import OpenAISpec

LIMITS = ("max_tokens", "max_completion_tokens")
# A complaint counts only if it says that the server does not take a thing, and names the thing.
_NOT_TAKEN = re.compile(
    r"(not|n't|never) (be )?(support|permit|allow|enabled|accept)|unsupported|unknown (name|field|"
    r"param|arg)|unrecogni[sz]ed|unexpected (field|key|role)|forbidden|must (be verified|alternate)"
)
_SYSTEM_ROLE = re.compile(
    r"""system[ _](role|message|prompt|instruction)|role:? system|['"`]system['"`]"""
    r"|developer instruction|roles must alternate"
)


@dataclass(frozen=True)
class Dialect:
    """What is adjusted without asking the researcher. Each reply records what was left out."""

    limit: str = LIMITS[0]  # Reasoning models refuse the older name; Mistral refuses the newer.
    system_role: bool = True
    seed: bool = True
    stream_options: bool = True
    stream: bool = True

    def request(
        self, spec: OpenAISpec, conversation: Conversation, count: int, draw: int, stream: bool
    ) -> dict[str, Any]:
        stream = stream and self.stream
        has_own_limit = any(name in spec.extra_body for name in LIMITS)
        request = {
            "model": spec.model,
            "messages": chat_messages(spec.system_prompt, conversation, self.system_role),
            self.limit: None if has_own_limit else spec.max_tokens,
            "temperature": spec.temperature,
            "top_p": spec.top_p,
            "seed": turn_seed(conversation, draw) if self.seed else None,
            "n": count if count > 1 else None,
            "stream": stream or None,
            "stream_options": {"include_usage": True} if stream and self.stream_options else None,
        }
        sent = {name: value for name, value in request.items() if value is not None}
        return sent | spec.extra_body

    def adapted(self, request: dict[str, Any], status: int, complaint: str) -> "Dialect":
        """The dialect without what the server does not take, or the same one."""
        complaint = complaint.lower()
        # A chat template that refuses the messages makes some servers answer 500.
        if status not in (400, 422, 500) or not _NOT_TAKEN.search(complaint):
            return self
        if request["messages"][0]["role"] == "system" and _SYSTEM_ROLE.search(complaint):
            return replace(self, system_role=False)
        if self.limit in request and self.limit in complaint:
            return replace(self, limit=LIMITS[self.limit == LIMITS[0]])
        for field in ("seed", "stream_options", "stream"):
            if field in request and re.search(rf"\b{field}\b", complaint):
                return replace(self, **{field: False})  # type: ignore[arg-type]
        return self

    def left_out(self) -> dict[str, bool]:
        """As a reply's details, if it can change what the model says."""
        return {name: False for name in ("system_role", "seed") if not getattr(self, name)}
