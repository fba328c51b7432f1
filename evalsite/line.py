"""The line in which newcomers wait when more arrive than the site can let in.

Those who are already taking part always go first. A newcomer's request is held, which costs no
thread. If that takes long, it is answered with a page that says so and asks again with a ticket.
"""

import asyncio
import bisect
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from http import HTTPStatus
from time import time_ns
from typing import Any

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.encoding import escape_uri_path, iri_to_uri

from evalsite.middleware import ContentSecurityMiddleware
from surveys.views.join import SECONDS_IN_LINE

TICKET = "place_in_line"
FIRST_WAIT_SECONDS = 3  # Until then the browser shows nothing, so the first wait is short.
LATER_WAIT_SECONDS = 15
TICKET_SECONDS = 3600
NEWCOMERS_AT_ONCE = 8  # Letting one in may mean waiting for the marketplace.
PAGES_WHEN_BUSY = 8  # With this many workers' pages under way, nobody is let in.


class Line:
    def __init__(self) -> None:
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []  # By the time of arrival.
        self._newcomers = self._pages = 0

    @contextlib.contextmanager
    def serving_page(self) -> Iterator[None]:
        self._pages += 1
        try:
            yield
        finally:
            self._pages -= 1
            self._call_next()

    @contextlib.asynccontextmanager
    async def turn(
        self, request: HttpRequest, receive: Callable[[], Awaitable[object]]
    ) -> AsyncIterator[HttpResponse | None]:
        """None means that the turn has come, and it lasts for the block. A page says to wait."""
        ticket = _take_ticket(request)
        arrived, turn = place = ticket or time_ns(), asyncio.get_running_loop().create_future()
        bisect.insort(self._waiting, place, key=lambda each: each[0])
        try:
            self._call_next()
            if not turn.done():
                await _hold(turn, receive, LATER_WAIT_SECONDS if ticket else FIRST_WAIT_SECONDS)
            if turn.done():
                request.META[SECONDS_IN_LINE] = (time_ns() - arrived) / 1e9
            yield (
                None if turn.done() else _waiting_page(request, arrived, self._waiting.index(place))
            )
        finally:
            if turn.done():
                self._newcomers -= 1
                self._call_next()
            else:
                self._waiting.remove(place)

    def _call_next(self) -> None:
        while (
            self._waiting and self._newcomers < NEWCOMERS_AT_ONCE and self._pages < PAGES_WHEN_BUSY
        ):
            self._newcomers += 1
            self._waiting.pop(0)[1].set_result(None)


async def _hold(
    turn: asyncio.Future[None], receive: Callable[[], Awaitable[object]], seconds: float
) -> None:
    """The body has been read, so all that can still be received is that the visitor has gone."""
    gone: asyncio.Future[Any] = asyncio.ensure_future(receive())
    try:
        await asyncio.wait([turn, gone], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        gone.cancel()


def _take_ticket(request: HttpRequest) -> int | None:
    """The time of their first arrival. The study sees the address as it was without the ticket."""
    query, found, ticket = request.META["QUERY_STRING"].rpartition(f"&{TICKET}=")
    if not found:
        return None
    request.META["QUERY_STRING"] = query
    try:
        return int(signing.TimestampSigner(salt=TICKET).unsign(ticket, TICKET_SECONDS))
    except signing.BadSignature:
        return None


def _waiting_page(request: HttpRequest, arrived: int, ahead: int) -> HttpResponse:
    ticket = signing.TimestampSigner(salt=TICKET).sign(str(arrived))
    query = iri_to_uri(request.META["QUERY_STRING"])
    address = f"{escape_uri_path(request.path)}?{query}&{TICKET}={ticket}"
    with translation.override(translation.get_language_from_request(request)):
        page = render_to_string("line.html", {"place": ahead + 1, "address": address})
    headers = {
        "Refresh": f"0; url={address}",
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
    }
    response = HttpResponse(page, status=HTTPStatus.SERVICE_UNAVAILABLE, headers=headers)
    return ContentSecurityMiddleware(lambda _: response).process_response(request, response)
