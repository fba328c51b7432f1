"""What a server's error means, and what the researcher can do about it."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from chatbots.bots.base import BotError
from chatbots.bots.spec import RemoteSpec

# The `code` or `type` of an error, in lower case. Its wording is no evidence: Gemini's limit on
# requests a minute says "You exceeded your current quota", as OpenAI does when credit has run out.
FILTER_CODES = {
    "content_filter",
    "content_policy_violation",
    "contentpolicyviolationerror",
    "data_inspection_failed",
    "invalid_prompt",
    "responsibleaipolicyviolation",
}
QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "budget_exceeded"}
QUOTA_CURE = "The account's quota or credit has run out, so waiting will not help. Add to it."
REDIRECT_CURE = "Redirects are not followed. Check `{}`, with its https and any / at its end."


class Refusal(BotError):
    """An error that the server sent. With the status 200, it came in place of the reply's end."""

    def __init__(
        self, spec: RemoteSpec, key: str, said: Any, status: int, headers: Mapping[str, str]
    ) -> None:
        text = _message_in(said)
        self.complaint = " ".join((text.replace(key, "[key]") if key else text).split())[:300]
        self.status, codes = status, set(_codes_in(said))
        self.is_filter = bool(codes & FILTER_CODES)
        is_quota = status == 402 or bool(codes & QUOTA_CODES) or "credit balance is" in text
        what = "broke off its answer" if status == 200 else f"answered {status}"
        cure = QUOTA_CURE if is_quota else spec.cures.get(status, "")
        if 300 <= status < 400:
            cure = REDIRECT_CURE.format(spec.address_key)
        super().__init__(
            f"{spec.address} {what} ({self.complaint}). {cure}".strip(),
            permanent=is_quota or (300 <= status < 500 and status not in (408, 409, 429)),
        )
        self.retry_after, self.is_outage = _seconds_to_wait(headers), is_quota
        # A gateway also answers 503 when the service behind it dies in the middle of its work.
        is_busy = status == 429 or (status == 503 and "Retry-After" in headers)
        self.was_turned_away = is_busy or status in (401, 402, 403, 404)

    @property
    def may_be_billed(self) -> bool:
        """With 504 and Cloudflare's 524, a gateway gave up while the model was at work."""
        return self.status in (200, 504, 524)


def _message_in(said: Any) -> str:
    """The message inside an error, in whichever wrapping the server uses."""
    if isinstance(said, list) and len(said) == 1:
        return _message_in(said[0])
    if isinstance(said, dict) and (inner := said.get("error") or said.get("message")):
        return _message_in(inner)
    return str(said or "no reason")


def _codes_in(said: Any) -> Iterator[str]:
    if isinstance(said, dict):
        yield from (str(said[name]).lower() for name in ("code", "type") if name in said)
        said = list(said.values())
    for inner in said if isinstance(said, list) else ():
        yield from _codes_in(inner)


def _seconds_to_wait(headers: Mapping[str, str]) -> float:
    """Retry-After holds either seconds or a date."""
    asked = headers.get("Retry-After", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(asked))
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(asked).timestamp() - time.time())
    return 0.0
