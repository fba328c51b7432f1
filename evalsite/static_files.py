"""Scripts and styles. A newcomer fetches many, so they never wait for a page's thread."""

from collections.abc import Callable

from whitenoise.middleware import WhiteNoiseMiddleware

from evalsite.gate import Application, Scope


class StaticFiles:
    """WhiteNoise finds the files and decides each answer. They are small, so we read them here."""

    def __init__(self, application: Application) -> None:
        self.application, self.files = application, WhiteNoiseMiddleware().files

    async def __call__(self, scope: Scope, receive: Callable, send: Callable) -> None:
        if (file := self.files.get(scope["path"])) is None:
            await self.application(scope, receive, send)
            return
        asked = {
            "HTTP_" + name.decode("latin-1").upper().replace("-", "_"): value.decode("latin-1")
            for name, value in scope["headers"]
        }
        answer, body = file.get_response(scope["method"], asked), b""
        if answer.file:
            with answer.file:
                body = answer.file.read()
        headers = [(name.encode(), value.encode()) for name, value in answer.headers]
        headers.append((b"X-Content-Type-Options", b"nosniff"))
        await send({"type": "http.response.start", "status": answer.status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
