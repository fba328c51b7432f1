"""Both stand-ins behind one function from request to response."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

import httpx
from pydantic import BaseModel, ValidationError

from chatbots.errors import UserError
from chatbots.files.saving import write_whole
from surveys.sandbox.books import Clock
from surveys.sandbox.faults import Fault, Faults
from surveys.sandbox.mturk import wire
from surveys.sandbox.mturk.api import MTurkApi
from surveys.sandbox.mturk.market import MTurkMarket
from surveys.sandbox.pages import WorkerPages
from surveys.sandbox.prolific import api as prolific_api
from surveys.sandbox.prolific.market import ProlificMarket
from surveys.sandbox.prolific.signing import public_keys

LISTINGS = ("results", "Assignments", "BonusPayments", "HITs", "QualificationTypes")


class State(BaseModel):
    version: Literal[1] = 1
    clock: Clock = Clock()
    mturk: MTurkMarket = MTurkMarket()
    prolific: ProlificMarket = ProlificMarket()


class Sandbox:
    def __init__(self, state_file: Path | None = None, faults: Faults | None = None) -> None:
        self.state_file = state_file
        self.faults = faults or Faults()
        self._lock = threading.Lock()
        self._state = _load(state_file)
        self.clock, self.mturk = self._state.clock, self._state.mturk
        self.prolific = self._state.prolific

    def advance(self, seconds: float) -> None:
        """Let time pass: places time out, and work that nobody reviewed is approved."""
        with self._lock:
            self.clock.ahead += seconds
            self._catch_up()

    def handle(self, request: httpx.Request) -> httpx.Response | None:
        """Answer a request. None means: close the connection without a word."""
        with self._lock:
            response = self._route(request, self._catch_up())
            if self.state_file:
                write_whole(self.state_file, self._state.model_dump_json())
            return response

    def _catch_up(self) -> float:
        now = self.clock.now()
        self.mturk.catch_up(now)
        self.prolific.catch_up(now)
        return now

    def _route(self, request: httpx.Request, now: float) -> httpx.Response | None:
        path = request.url.path
        if target := request.headers.get("X-Amz-Target"):
            return _spoil(
                self.faults.draw(target),
                partial(MTurkApi(self.mturk, now).answer, request),
                throttled=wire.error("ThrottlingException", "Rate exceeded"),
                failed=wire.error("ServiceFault", "Please try again.", 500),
            )
        if path.startswith(prolific_api.PREFIX):
            fault = self.faults.draw(f"{request.method} {path}")
            if fault is Fault.REPEATED and path.endswith("/pay/"):
                fault = None  # Prolific would pay twice, and no client could prevent it.
            return _spoil(
                fault,
                partial(prolific_api.ProlificApi(self.prolific, now).answer, request),
                throttled=prolific_api.error(429, "Request was throttled."),
                failed=prolific_api.error(500, "Please try again."),
            )
        if path == "/.well-known/study/jwks.json":
            return httpx.Response(200, json=public_keys())
        return WorkerPages(self.mturk, self.prolific, request, now).answer()


def _load(path: Path | None) -> State:
    if path is None or not path.exists():
        return State()
    try:
        return State.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(
            f"{path} is damaged, or was written by a newer evalsite. "
            "Delete it to start the sandbox afresh: it holds only play money."
        ) from None


def _spoil(
    fault: Fault | None,
    answer: Callable[[], httpx.Response],
    throttled: httpx.Response,
    failed: httpx.Response,
) -> httpx.Response | None:
    if fault in (Fault.THROTTLED, Fault.FAILED):
        return throttled if fault is Fault.THROTTLED else failed
    response = answer()
    if fault is Fault.REPEATED:
        return _repeat_a_row(answer())
    if fault is Fault.FAILED_LATE:
        return failed
    return None if fault is Fault.LOST else response


def _repeat_a_row(response: httpx.Response) -> httpx.Response:
    body = response.json()
    for name in LISTINGS:
        if isinstance(body, dict) and body.get(name):
            body[name].append(body[name][0])
    kind = {"Content-Type": response.headers["Content-Type"]}
    return httpx.Response(response.status_code, json=body, headers=kind)
