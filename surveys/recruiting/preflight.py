"""Tries what a worker will need, before any worker is invited."""

import ipaddress
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx
from django.urls import reverse
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect
from websockets.typing import Origin as SocketOrigin

from surveys.chat.bot_checks import check_study_bots
from surveys.chat.breaker import note_reply
from surveys.models import Recruitment
from surveys.payments.model_budget import uncounted
from surveys.recruiting.ping import fingerprint

SECONDS = 10


@dataclass(frozen=True)
class Finding:
    subject: str
    problem: str = ""
    blocks: bool = False  # Whether posting should not go ahead.


def preflight(recruitment: Recruitment) -> Iterator[Finding]:
    """A marketplace sends workers at once, so there the site must be up. A link can wait."""
    url = recruitment.site_url
    strict = recruitment.via != Recruitment.Via.LINK and not recruitment.is_local
    yield from site_findings(url, strict=strict, public=not recruitment.is_local)
    for check in check_study_bots(recruitment.study):
        if not check.fault:
            note_reply(recruitment.study, check.bot)
        yield _finding(f"Bot {check.bot}", check.fault or check.cut_off, strict=bool(check.fault))
        if not check.fault and (problem := uncounted(recruitment.study, check.bot, check.details)):
            has_cap = recruitment.study.protocol.pay.model_budget is not None
            yield _finding(f"Cost of {check.bot}", problem, strict=has_cap)


def site_findings(url: str, *, strict: bool = False, public: bool = True) -> Iterator[Finding]:
    if public:
        yield _finding("Public HTTPS address", _address_problem(url), strict)
    page_problem = _page_problem(url)
    yield _finding(f"Pages at {url}", page_problem, strict)
    if not page_problem:
        yield _finding("WebSocket", _socket_problem(url), strict)


def _finding(subject: str, problem: str, strict: bool) -> Finding:
    return Finding(subject, problem, blocks=strict and bool(problem))


def _address_problem(url: str) -> str:
    parts = urlsplit(url)
    try:
        public = ipaddress.ip_address(parts.hostname or "").is_global
    except ValueError:
        public = "." in (parts.hostname or "")
    if public and parts.scheme == "https":
        return ""
    return f"{url} is not one. Set EVALSITE_URL to the address at which workers reach this site."


def _page_problem(url: str) -> str:
    trust = ssl.create_default_context()  # The machine's authorities, as for the socket.
    try:
        response = httpx.get(url + reverse("ping"), timeout=SECONDS, verify=trust)
    except httpx.HTTPError as error:
        return f"No answer ({error}). Check that `evalsite serve` runs behind this address."
    if response.status_code != 200:
        return f"The answer was {response.status_code}. Check the proxy, and EVALSITE_URL there."
    if response.text != fingerprint():
        return "Another installation answers there. Use the server's EVALSITE_HOME and secret key."
    return ""


def _socket_problem(url: str) -> str:
    address = "ws" + url.removeprefix("http") + reverse("ping")
    try:
        with connect(address, origin=SocketOrigin(url), open_timeout=SECONDS) as socket:
            greeting = socket.recv(SECONDS)
    except (OSError, WebSocketException) as error:
        return f"It does not connect ({error}). Let the proxy pass the Upgrade header."
    return "" if greeting == fingerprint() else "Another installation answers there."
