"""Scripts and styles. A newcomer fetches many, so they never wait for a page's thread."""

import functools
from collections.abc import Callable
from typing import Any

from whitenoise.middleware import WhiteNoiseMiddleware
from whitenoise.responders import StaticFile

from evalsite.gate import Application, Scope

CONDITIONS = {
    b"if-none-match": "HTTP_IF_NONE_MATCH",
    b"if-modified-since": "HTTP_IF_MODIFIED_SINCE",
}


class StaticFiles:
    """WhiteNoise finds the files and decides each answer. They are small, so we keep them."""

    def __init__(self, application: Application) -> None:
        self.application, self.files = application, WhiteNoiseMiddleware().files

    async def __call__(self, scope: Scope, receive: Callable, send: Callable) -> None:
        if (file := self.files.get(scope["path"])) is None:
            await self.application(scope, receive, send)
            return
        asked = tuple(header for header in scope["headers"] if header[0] in CONDITIONS)
        for message in _answer(file, scope["method"], asked):
            await send(dict(message))


@functools.lru_cache(maxsize=256)
def _answer(
    file: StaticFile, method: str, asked: tuple[tuple[bytes, bytes], ...]
) -> list[dict[str, Any]]:
    conditions = {CONDITIONS[name]: value.decode("latin-1") for name, value in asked}
    answer, body = file.get_response(method, conditions), b""
    if answer.file:
        with answer.file:
            body = answer.file.read()
    headers = [(name.encode(), value.encode()) for name, value in answer.headers]
    headers.append((b"X-Content-Type-Options", b"nosniff"))
    return [
        {"type": "http.response.start", "status": answer.status, "headers": headers},
        {"type": "http.response.body", "body": body},
    ]
