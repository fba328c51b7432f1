"""Django's pages, each served whole by one of a few lasting threads."""

from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from asgiref.sync import sync_to_async
from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.http import FileResponse, HttpRequest, HttpResponseBase, StreamingHttpResponse

from evalsite.line import NEWCOMERS_AT_ONCE, Line
from surveys.lib.cores import pool_on_every_core

# The pools are apart, so that neither a slow report nor a slow marketplace keeps a worker waiting,
# and the probes still answer when every page waits for the database.
_probe_threads = ThreadPoolExecutor(4, thread_name_prefix="probes")
_console_threads = pool_on_every_core(16, "console")
_entry_threads = ThreadPoolExecutor(NEWCOMERS_AT_ONCE, thread_name_prefix="entry")
_site_threads = ThreadPoolExecutor(8, thread_name_prefix="pages")


class Pages(ASGIHandler):
    """Django's own handler starts a thread and opens a database connection for each request, with
    no limit on their number, and changes threads for each middleware."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self.line = Line()

    async def __call__(self, scope: Any, receive: Callable, send: Callable) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        with body:
            request, refusal = self.create_request(scope, body)
            response = await self._answer(request, receive) if request else refusal
            assert response is not None
            try:
                await self.send_response(response, send)
            finally:
                if response.streaming:
                    await _run(_console_threads, response.close)

    async def _answer(self, request: HttpRequest, receive: Callable) -> HttpResponseBase:
        if request.path in ("/healthz", "/readyz"):
            return await _run(_probe_threads, self._respond, request)
        if request.path.startswith("/console/"):
            return await _run(_console_threads, self._respond, request)
        if not request.path.startswith("/join/"):
            with self.line.serving_page():
                return await _run(_site_threads, self._respond, request)
        async with self.line.turn(request, receive) as waiting_page:
            return waiting_page or await _run(_entry_threads, self._respond, request)

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        signals.request_started.send(sender=type(self))
        response = self.get_response(request)
        if isinstance(response, FileResponse):
            response.block_size = self.chunk_size
        if isinstance(response, StreamingHttpResponse):
            # Django would read a whole download into memory before sending any of it.
            response.streaming_content = _piece_by_piece(iter(response))
            signals.request_finished.send(sender=type(self))
        else:
            response.close()
        return response


async def _piece_by_piece(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (piece := await _run(_console_threads, next, pieces, None)) is not None:
        yield piece


async def _run(threads: ThreadPoolExecutor, work: Callable[..., Any], *arguments: Any) -> Any:
    # Through asgiref, so that a page can reach the sockets of this event loop.
    return await sync_to_async(work, thread_sensitive=False, executor=threads)(*arguments)
