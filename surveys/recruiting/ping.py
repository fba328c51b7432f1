"""Lets the check before posting see that an address leads to this very installation."""

from collections.abc import Callable
from typing import Any

from django.utils.crypto import salted_hmac


def fingerprint() -> str:
    return salted_hmac("evalsite.ping", "", algorithm="sha256").hexdigest()[:16]


async def ping_socket(scope: dict[str, Any], receive: Callable, send: Callable) -> None:
    """Every newcomer's browser tries this, so it does without a consumer and its channel."""
    await receive()
    await send({"type": "websocket.accept"})
    await send({"type": "websocket.send", "text": fingerprint()})
    await send({"type": "websocket.close"})
