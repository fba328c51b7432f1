"""One request to a bot's server, with limits on its time and size.

This uses aiohttp, which reads a stream with less processor time than OpenAI's own client does
(`python -m tests.benchmarks.streaming`), and which takes no header from the environment.
"""

import asyncio
import contextlib
import json
import os
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx

from chatbots.bots.base import BotError
from chatbots.bots.refusals import Refusal
from chatbots.bots.spec import RemoteSpec
from chatbots.errors import UserError
from chatbots.version import VERSION

MAX_STREAM_BYTES = 50_000_000  # Each token of a stream comes in an envelope of its own.
GATHER_SECONDS, SMALL_READ_BYTES = 0.3, 4096
SENT_HEADERS = {
    "Accept": "application/json",
    "Connection": "close",
    "Content-Type": "application/json",
    "User-Agent": f"evalsite/{VERSION}",
}


class Server:
    def __init__(self, spec: RemoteSpec) -> None:
        self.spec, self.address, self.key = spec, spec.address, _read_key(spec.api_key_env)
        # aiohttp would find the proxy itself, but would then send passwords from ~/.netrc too.
        parts, proxies = urlsplit(self.address), getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        self.proxy = None if proxy_bypass(parts.netloc) else proxy
        self.certificates = _certificates()

    @property
    def authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    @contextlib.asynccontextmanager
    async def post(
        self, url: str, body: Any, headers: Mapping[str, str]
    ) -> AsyncIterator["Response"]:
        """Whatever fails inside the block is raised as a BotError, a ValueError included."""
        where, seconds, setting = self.address, self.spec.timeout_seconds, self.spec.address_key
        sent = {name.title(): value for name, value in (*SENT_HEADERS.items(), *headers.items())}
        try:
            # Each request has its own connection, so it can be made from any event loop.
            async with (
                asyncio.timeout(seconds),
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as session,
                session.post(
                    url,
                    json=body,
                    headers=sent,
                    proxy=self.proxy,
                    ssl=self.certificates,
                    allow_redirects=False,
                ) as response,
            ):
                if response.status >= 300:
                    said: Any = (await Response(self.spec, response).read()).decode(
                        errors="replace"
                    )
                    with contextlib.suppress(ValueError):
                        said = json.loads(said)
                    raise self.refusal(said, response.status, response.headers)
                yield Response(self.spec, response)
        except TimeoutError as error:
            raise BotError(
                f"{where} did not answer in {seconds:g} seconds. "
                "If the server is only slow, raise `timeout_seconds`."
            ) from error
        except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
            raise self._unreachable(error) from error
        except (aiohttp.ClientError, OSError) as error:
            raise BotError(f"{where} broke off its answer ({type(error).__name__}).") from None
        except (ValueError, RecursionError):
            message = f"{where} did not answer with {self.spec.answers_with}. Check `{setting}`."
            raise BotError(message) from None

    def refusal(
        self, said: Any, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> Refusal:
        return Refusal(self.spec, self.key, said, status, headers or {})

    def _unreachable(self, error: Exception) -> BotError:
        setting = self.spec.address_key
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = getattr(error.certificate_error, "verify_message", "unknown issuer")
            fault = BotError(
                f"The certificate of {self.address} is not trusted ({cause}). If your "
                "organisation issued it, set SSL_CERT_FILE to a file with its root certificate.",
                permanent=True,
            )
            fault.is_outage = True
        elif isinstance(error, aiohttp.ClientSSLError):
            fault = BotError(f"{self.address} does not speak HTTPS. Check `{setting}`.")
        else:
            cure = f"Check `{setting}`, and that the server is running."
            fault = BotError(f"Could not reach {self.address}. {cure}")
        fault.was_turned_away = True
        return fault


class Response:
    def __init__(self, spec: RemoteSpec, response: aiohttp.ClientResponse) -> None:
        self.address, self.most_bytes, self.content = (
            spec.address,
            spec.most_bytes,
            response.content,
        )
        self.connection = response.connection
        self.is_stream = response.content_type == "text/event-stream"

    async def read(self) -> bytes:
        body = bytearray()
        async for data in self.content.iter_any():
            body += data
            self.check_size(len(body), self.most_bytes)
        return bytes(body)

    async def batches(self) -> AsyncIterator[list[Any]]:
        """The JSON values of server-sent events, as many at a time as have arrived."""
        reader = EventReader()
        while not reader.is_done and (data := await self.content.readany()):
            events = reader.feed(data)
            self.check_size(len(reader.unread), self.most_bytes)
            self.check_size(self.content.total_bytes, MAX_STREAM_BYTES)
            yield events
            if len(data) < SMALL_READ_BYTES and not reader.is_done:
                await self._gather()
        try:
            last = reader.feed(b"\n")
        except ValueError:  # A stream that breaks off may end in half an event.
            return
        yield last

    async def _gather(self) -> None:
        """With hundreds of streams, waking for each token would take most of a core.

        The system holds the tokens back meanwhile, but wakes us when the server hangs up.
        """
        self._wake_at(SMALL_READ_BYTES)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(GATHER_SECONDS):
                await self.content.wait_eof()
        self._wake_at(1)

    def _wake_at(self, size: int) -> None:
        if self.connection and (transport := self.connection.transport):
            with contextlib.suppress(OSError, AttributeError):  # The socket may have closed.
                waiting = transport.get_extra_info("socket")
                waiting.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)

    def check_size(self, size: int, limit: int) -> None:
        if size > limit:
            raise BotError(f"{self.address} sent over {limit:,} bytes.")


class EventReader:
    """Finds the events of a stream, however it is split up."""

    def __init__(self) -> None:
        self.unread = bytearray()  # The start of a line whose end has not come yet.
        self.is_done = False

    def feed(self, data: bytes) -> list[Any]:
        self.unread += data
        if b"\n" not in data:
            return []
        *lines, self.unread = self.unread.split(b"\n")
        payloads = [line[5:].strip() for line in lines if line.startswith(b"data:")]
        self.is_done |= b"[DONE]" in payloads
        return [json.loads(each) for each in payloads if each not in (b"", b"[DONE]")]


def _read_key(variable: str | None) -> str:
    if variable is None:
        return ""
    key = os.environ.get(variable, "").strip()
    if not key:
        raise UserError(f"Put the API key in the environment variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{variable} holds characters that no key has. Copy it again.")
    return key


@cache
def _certificates() -> ssl.SSLContext:
    """Python has no root certificates on some systems, and httpx brings its own."""
    return httpx.create_ssl_context()
