"""Refusals that come before a request costs a thread, a query or disk space."""

from collections import Counter
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.sessions.models import Session
from django.http import parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils import timezone

from evalsite.middleware import WORKER_PATHS
from surveys.lib.rate_limit import WINDOW_SECONDS, RateLimit

MAX_WORKER_BODY = 500_000
MAX_CONSOLE_BODY = 55_000_000  # Only for someone who has logged in.
REQUESTS_PER_WORKER = 200  # In one window of the rate limit, as are the next two.
ENTRIES_PER_ADDRESS = 1000
REQUESTS_PER_ADDRESS = 1400
OPEN_PER_ADDRESS = 400  # Requests and sockets at one time.
# A proxy passes on each visitor's own address, so these are programs on this machine.
LOOPBACK = ("127.0.0.1", "::1")

Scope = dict[str, Any]
Application = Callable[[Scope, Callable, Callable], Awaitable[None]]
Refusal = tuple[HTTPStatus, str]


class Gate:
    def __init__(self, application: Application) -> None:
        self.application = application
        self.by_worker = RateLimit(REQUESTS_PER_WORKER)
        self.entries_by_address = RateLimit(ENTRIES_PER_ADDRESS)
        self.by_address = RateLimit(REQUESTS_PER_ADDRESS)
        self.open_by_address: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Callable, send: Callable) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        address = (scope.get("client") or [""])[0]
        refusal = (
            _by_origin(scope, headers)
            or self._by_rate(scope["path"], address)
            or await _by_size(scope, headers)
        )
        if refusal is None:
            self.open_by_address[address] += 1
            try:
                await self.application(scope, receive, send)
            finally:
                self.open_by_address[address] -= 1
                if not self.open_by_address[address]:
                    del self.open_by_address[address]
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            status, text = refusal
            plain = [(b"content-type", b"text/plain"), (b"cache-control", b"no-store")]
            await send({"type": "http.response.start", "status": status, "headers": plain})
            await send({"type": "http.response.body", "body": text.encode()})

    def _by_rate(self, path: str, address: str) -> Refusal | None:
        allowed = address in LOOPBACK or (
            self.by_address.allows(address) and self.open_by_address[address] < OPEN_PER_ADDRESS
        )
        if allowed and path.startswith("/work/"):
            allowed = self.by_worker.allows(hash(path.split("/")[2]))
        elif allowed and path.startswith("/join/"):
            allowed = self.entries_by_address.allows(address)
        if allowed:
            return None
        return HTTPStatus.TOO_MANY_REQUESTS, f"Please reload this page in {WINDOW_SECONDS} seconds."


def _by_origin(scope: Scope, headers: dict[bytes, str]) -> Refusal | None:
    """Sockets and workers' forms must come from our own pages. The console has CSRF tokens."""
    origin, host = headers.get(b"origin"), headers.get(b"host", "")
    if scope["type"] == "websocket" and not scope["path"].startswith(WORKER_PATHS):
        return HTTPStatus.FORBIDDEN, "No socket checks a login, so only workers' are open."
    if scope["type"] == "http" and not (
        origin and scope["method"] == "POST" and scope["path"].startswith(WORKER_PATHS)
    ):
        return None
    is_our_host = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    if is_our_host and origin in (settings.EVALSITE_URL, f"http://{host}", f"https://{host}"):
        return None
    return HTTPStatus.FORBIDDEN, "This request came from another site."


async def _by_size(scope: Scope, headers: dict[bytes, str]) -> Refusal | None:
    """Django would store a body of any size before looking at it."""
    if b"transfer-encoding" in headers:
        return HTTPStatus.LENGTH_REQUIRED, "Send the request with a Content-Length."
    size = int(headers.get(b"content-length", 0))
    limit = MAX_CONSOLE_BODY if scope["path"].startswith("/console/") else MAX_WORKER_BODY
    if size > limit:
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send at most {limit:,} bytes."
    if size > MAX_WORKER_BODY and not await _has_session(headers.get(b"cookie", "")):
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "Log in first, and then send this again."
    return None


@database_sync_to_async
def _has_session(cookies: str) -> bool:
    """Only logging in stores a session."""
    key = parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME, "")
    return Session.objects.filter(session_key=key, expire_date__gt=timezone.now()).exists()
