"""Running the site under uvicorn."""

import contextlib
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator

import uvicorn
from django.conf import settings

from chatbots.errors import UserError
from evalsite import health
from surveys.chat import runner
from surveys.lib.cores import keep_to_one_core

MAX_FRAME_BYTES = 65_536
# A thread gives up Python's lock at every query, and then waits this long to get it back while it
# holds the database's lock. With Python's own 5 ms, one entering worker would hold up every chat.
# A much shorter interval would slow every turn, because threads would switch too often.
THREAD_SLICE_SECONDS = 0.002


def listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that its address can be handed out. Port 0 takes a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another with --port."
        ) from error


class DrainingServer(uvicorn.Server):
    """Lets the replies in hand reach their workers before it closes their sockets."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        health.draining.set()
        await runner.drain()
        await super().shutdown(sockets)


def _config() -> uvicorn.Config:
    return uvicorn.Config(
        "evalsite.asgi:application",
        lifespan="on",
        log_config=None,
        access_log=False,  # Addresses hold tokens and platform ids.
        server_header=False,
        ws_max_size=MAX_FRAME_BYTES,
        # Compression is off, since each socket's compressor would take more memory than it saves.
        ws_per_message_deflate=False,
        # A proxy must give an idle connection up long before we do. In a rush we can be seconds
        # behind, and would otherwise close one on which a worker's form is already waiting.
        timeout_keep_alive=30,
        timeout_graceful_shutdown=10,
    )


def serve_until_signalled(listener: socket.socket) -> None:
    sys.setswitchinterval(THREAD_SLICE_SECONDS)
    if not settings.REDIS_URL:  # Several processes might all choose the same core.
        keep_to_one_core()
    # Each worker holds several sockets, and the usual limit is 1,024 open files.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # macOS refuses its own "unlimited".
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # Once it has stopped, uvicorn raises the signal again. It was asked for, so it is no failure.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        DrainingServer(_config()).run([listener])


@contextlib.contextmanager
def serve_in_thread(port: int = 0) -> Iterator[str]:
    """Serve on loopback for the length of the block, and give the site's address."""
    with listen("127.0.0.1", port) as listener:
        server = uvicorn.Server(_config())
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started:
            if not thread.is_alive():
                raise RuntimeError("The server did not start; its log says why.")
            time.sleep(0.01)
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
