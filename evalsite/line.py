"""The line in which newcomers wait when more arrive than the site can let in.

Those who are already taking part always go first. A newcomer's request is held, which costs no
thread. If that takes long, it is answered with a page that says so and asks again with a ticket.
"""

import asyncio
import bisect
import contextlib
import time
from collections.abc import Iterator
from http import HTTPStatus

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.encoding import escape_uri_path, iri_to_uri

from evalsite.middleware import ContentSecurityMiddleware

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

    async def enter(self, request: HttpRequest) -> HttpResponse | None:
        """None means that the turn has come, and `leave` must follow. A page says to wait."""
        ticket = _take_ticket(request)
        turn = asyncio.get_running_loop().create_future()
        place = (ticket or time.time_ns(), turn)
        bisect.insort(self._waiting, place, key=lambda each: each[0])
        self._call_next()
        await asyncio.wait([turn], timeout=LATER_WAIT_SECONDS if ticket else FIRST_WAIT_SECONDS)
        if turn.done():
            return None
        ahead = self._waiting.index(place)
        del self._waiting[ahead]
        return _waiting_page(request, place[0], ahead)

    def leave(self) -> None:
        self._newcomers -= 1
        self._call_next()

    def _call_next(self) -> None:
        while (
            self._waiting and self._newcomers < NEWCOMERS_AT_ONCE and self._pages < PAGES_WHEN_BUSY
        ):
            self._newcomers += 1
            self._waiting.pop(0)[1].set_result(None)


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
    with translation.override(translation.get_language_from_request(request)):
        page = render_to_string("line.html", {"place": ahead + 1})
    ticket = signing.TimestampSigner(salt=TICKET).sign(str(arrived))
    address = f"{escape_uri_path(request.path)}?{iri_to_uri(request.META['QUERY_STRING'])}"
    headers = {
        "Refresh": f"0; url={address}&{TICKET}={ticket}",
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
    }
    response = HttpResponse(page, status=HTTPStatus.SERVICE_UNAVAILABLE, headers=headers)
    return ContentSecurityMiddleware(lambda _: response).process_response(request, response)
