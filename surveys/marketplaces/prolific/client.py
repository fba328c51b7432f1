"""Prolific's API, with its errors sorted by what they say about the request's fate."""

import itertools
import os
import re
from functools import cache, partial
from typing import Any

import httpx

from chatbots.version import VERSION
from surveys.marketplaces.interface import NoAccess, NoAnswer, NotSent, Refused, persist
from surveys.models import Recruitment

API_HOST = "https://api.prolific.com"
APP_HOST = "https://app.prolific.com"
SMALLEST_PAGE = 20  # What Prolific gives if it ignores the size that we ask for.
TOKEN_CURE = "Set PROLIFIC_API_TOKEN to a token from your Prolific settings."


class NotFound(Refused):
    pass


@cache
def _http(local: bool) -> httpx.Client:
    return httpx.Client(
        headers={"User-Agent": f"evalsite/{VERSION}"},
        timeout=httpx.Timeout(20, connect=5),
        trust_env=not local,
    )


class Client:
    def __init__(self, recruitment: Recruitment) -> None:
        self.local = recruitment.is_local
        self.host = recruitment.sandbox_url if self.local else API_HOST

    def send(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Make one attempt at a call."""
        # The real token is never sent to the local sandbox.
        token = "sandbox" if self.local else os.environ.get("PROLIFIC_API_TOKEN", "").strip()
        if not re.fullmatch("[!-~]+", token):
            raise NoAccess(f"There is no Prolific token. {TOKEN_CURE} Or use --endpoint manual.")
        headers = {"Authorization": f"Token {token}"}
        return self._request(method, f"/api/v1/{path}", json=body, params=query, headers=headers)

    def ask(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Make a call that is harmless to repeat, and try again if it fails."""
        return persist(partial(self.send, method, path, body, **query))

    def list_all(self, path: str, **query: Any) -> list[dict[str, Any]]:
        """Each row once. A page past the end is a 404.

        Prolific has been seen to link to the next page, which its specification does not promise.
        Without links, a listing that was asked for in pages goes on until a page is short.
        """
        rows: dict[str, dict[str, Any]] = {}
        page = self.ask("GET", path, **query)
        for number in itertools.count(2):
            before = len(rows)
            rows |= {row["id"]: row for row in page["results"]}
            if links := page.get("_links"):
                more = bool((links.get("next") or {}).get("href"))
            else:
                more = "page_size" in query and len(page["results"]) >= SMALLEST_PAGE
            if not more or len(rows) == before:
                break
            try:
                page = self.ask("GET", path, **query, page=number)
            except NotFound:
                break
        return list(rows.values())

    def signing_keys(self) -> dict[str, Any]:
        return persist(partial(self._request, "GET", "/.well-known/study/jwks.json"))

    def _request(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = _http(self.local).request(method, self.host + path, **options)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            cure = "Start it with `evalsite sandbox`." if self.local else "Check the network."
            raise NotSent(f"Prolific cannot be reached at {self.host}. {cure}") from None
        except httpx.HTTPError:
            raise NoAnswer("Prolific did not answer.") from None
        if not response.is_success:
            raise _error_for(response)
        if response.status_code == 202 or not response.content:
            return None
        try:
            return response.json()
        except ValueError:
            raise NoAnswer("Prolific's answer could not be read.") from None


def _error_for(response: httpx.Response) -> Exception:
    status = response.status_code
    if status == 429:
        return NotSent("Prolific is throttling requests.")
    if status in (401, 403):
        return NoAccess(f"Prolific did not accept the token ({status}). {TOKEN_CURE}")
    if status == 408 or not response.is_client_error:
        return NoAnswer(f"Prolific failed with status {status}.")
    try:
        body = response.json()
        detail = str(body.get("error", body).get("detail") or body)
    except (ValueError, AttributeError):
        detail = f"status {status}"
    private = re.sub("[0-9a-f]{24}", "(an id)", detail)[:500]
    return (NotFound if status == 404 else Refused)(f"Prolific refused: {private}")
