"""The settings of the kinds `http` and `ag-ui`."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import parse_qs

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, Field, JsonValue, field_validator, model_validator

from chatbots.bots.placeholders import names_in
from chatbots.bots.spec import NO_SECRETS, RemoteSpec, whole_address

OF_A_TURN = ("message", "messages", "messages_with_steps", "session")
_SECRET_NAME = re.compile(r"auth|key|token|secret|passw|cookie|credential|^(sig|code)$", re.I)


def _is_expression(text: str) -> str:
    try:
        jmespath.compile(text)
    except JMESPathError:
        raise ValueError(
            'is not a JMESPath expression; write a path such as "data.answer" or '
            '"choices[0].text", with no $ in front'
        ) from None
    return text


Expression = Annotated[str, Field(max_length=2000), AfterValidator(_is_expression)]


class AgentSpec(RemoteSpec):
    address_key = "url"
    most_bytes = 25_000_000  # Tools' results can be long.
    cures = RemoteSpec.cures | {
        403: "Check the key that `api_key_env` names, and `headers`.",
        404: "Check `url`.",
        405: "Check `url`, which must take a POST.",
    }

    url: str
    headers: dict[str, str] = Field(default_factory=dict)
    timeout_seconds: float = Field(120, gt=0, le=600)
    max_reply_chars: int = Field(20_000, ge=20, le=20_000)
    idempotent: bool = False  # Sending a turn twice does no harm.

    @property
    def has_effects(self) -> bool:
        return not self.idempotent

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str) -> str:
        parts = whole_address(url, "http://localhost:8080/chat")
        if any(map(_SECRET_NAME.search, parse_qs(parts.query))):
            raise ValueError(f"the address {NO_SECRETS}")
        if names_in(parts.netloc) or set(names_in(url)) - {"chat"}:
            raise ValueError("the only placeholder in an address is {chat}, after the host's name")
        return parts.geturl()

    @field_validator("headers")
    @classmethod
    def _hold_no_secret(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            is_plain = value.isascii() and value.isprintable()
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and is_plain):
                raise ValueError("write each as a name and one line of ASCII text")
            if set(names_in(value)) - {"key", "chat"}:
                raise ValueError("the only placeholders in a header are {key} and {chat}")
            if _SECRET_NAME.search(name) and not names_in(value):
                raise ValueError(f"{name} {NO_SECRETS}, and write {{key}} in the key's place")
        return headers

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        if "key" in names_in(self.headers) and self.api_key_env is None:
            raise ValueError("a header holds {key}; name the key's variable in `api_key_env`")
        return self


class HttpSpec(AgentSpec):
    """Any service that takes JSON and answers with JSON."""

    answers_with = "JSON"
    cures = AgentSpec.cures | dict.fromkeys((400, 422), "Check `body`.")

    kind: Literal["http"] = "http"
    body: dict[str, JsonValue] | list[JsonValue]
    # Where in the answer each of these is.
    reply: Expression
    steps: Expression | None = None
    session: Expression | None = None
    tokens: Expression | None = None

    def placeholders(self) -> dict[str, list[str]]:
        return {"body": [name for name in names_in(self.body) if name not in OF_A_TURN]}

    @model_validator(mode="after")
    def _sends_the_chat(self) -> Self:
        names = set(names_in(self.body))
        if not any(name.startswith("message") for name in names & set(OF_A_TURN)):
            raise ValueError("`body` never sends what the worker writes; add {message} to it")
        if ("session" in names) != bool(self.session):
            raise ValueError(
                "`session` says where the service's answer holds its id, and {session} in `body` "
                "sends that back; use both or neither"
            )
        return self


class AgUiSpec(AgentSpec):
    """A server that speaks the Agent-User Interaction protocol."""

    answers_with = "AG-UI events"

    kind: Literal["ag-ui"] = "ag-ui"
    state: dict[str, JsonValue] = Field(default_factory=dict)  # Until the agent sends its own.
    forwarded_props: dict[str, JsonValue] = Field(default_factory=dict)

    def placeholders(self) -> dict[str, list[str]]:
        return {"state": names_in(self.state), "forwarded_props": names_in(self.forwarded_props)}
