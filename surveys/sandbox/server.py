"""The sandbox on a loopback port, in a thread."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

import httpx

from chatbots.errors import UserError
from surveys.sandbox.app import Sandbox
from surveys.sandbox.faults import Faults

LARGEST_BODY = 1_000_000


class SandboxServer(ThreadingHTTPServer):
    """Its address says `localhost`. With the site on 127.0.0.1, browsers then treat the framed
    task as another site and withhold its cookies, as they did on Mechanical Turk."""

    request_queue_size = 256

    def __init__(
        self, port: int = 0, state_file: Path | None = None, faults: Faults | None = None
    ) -> None:
        self.sandbox = Sandbox(state_file, faults)
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise UserError(
                f"The sandbox cannot use port {port} ({error}). Choose another with --port."
            ) from None
        self.url = f"http://localhost:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: SandboxServer
    disable_nagle_algorithm = True
    timeout = 30

    def answer(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdigit() or int(length) > LARGEST_BODY:
            self.send_error(413, f"A request may hold {LARGEST_BODY} bytes")
            return
        request = httpx.Request(
            self.command,
            f"{self.server.url}/{self.path.lstrip('/')}",
            headers=[(k.encode("latin-1"), v.encode("latin-1")) for k, v in self.headers.items()],
            content=self.rfile.read(int(length)),
        )
        if (response := self.server.sandbox.handle(request)) is None:
            return
        self.send_response(response.status_code)
        response.headers["Content-Length"] = str(len(response.content))
        response.headers["Connection"] = "close"
        for name, value in response.headers.multi_items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.content)

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold worker ids, so nothing is logged."""
