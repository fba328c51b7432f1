"""One simulated worker, from the door to the last page. It goes through the pages alone."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from surveys.lib.seeds import seeded
from surveys.models.participation import AFTER, SCREENING
from surveys.rehearsal.browser import Browser
from surveys.rehearsal.chat import SimulatedChat
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.page import Page
from surveys.rehearsal.planting import attitude_answers, effects_on_page
from surveys.rehearsal.record import GAVE_UP, REFUSED, GaveUp, Record
from surveys.rehearsal.routes import WANT_JSON, NoPlace, Route
from surveys.study_file.protocol import Protocol


class SimulatedWorker:
    """`record` fills up as the worker goes, so it can be read at any time."""

    def __init__(
        self,
        protocol: Protocol,
        route: Route,
        sites: Sequence[str],
        habits: Habits,
        *,
        name: str,
        seed: int,
        known_as: str = "",
        first_answers: Mapping[str, Any] | None = None,
    ) -> None:
        """The last two are for someone who comes back for a later wave."""
        self.protocol, self.route, self.habits, self.seed = protocol, route, habits, seed
        self.record = Record(known_as or route.worker_id(name))
        self.first_answers = first_answers
        self.browser = Browser(sites, self.record, habits.patience)

    async def run(self) -> Record:
        async with self.browser.http:
            try:
                await self.route.hand_back(self.browser, await self._visit())
            except GaveUp as fault:
                self.record.outcome, self.record.detail = GAVE_UP, str(fault)
        return self.record

    async def _visit(self) -> Page | None:
        """The last page, or None for a worker who was not let in."""
        try:
            path = await self._enter()
        except NoPlace as refusal:
            self.record.outcome, self.record.detail = REFUSED, str(refusal)
            return None
        while (page := await self._load(path)).step or page.socket_path:
            if page.socket_path:
                rng = seeded(self.seed, "chat", len(self.record.transcripts))
                effects = await self._effects(path)
                await SimulatedChat(
                    self.browser, page, self.protocol, self.habits, rng, effects
                ).run()
            elif page.step.startswith("waiting"):
                while (answer := await self._ask_step(path, page.step))["step"] == page.step:
                    await asyncio.sleep(answer["pause"])
            else:
                await self._submit(path, page)
        self.record.outcome = (await self._ask_step(path))["step"].partition(".")[0]
        if self.record.outcome != "finished":
            self.record.detail = page.text("main p")
        return page

    async def _enter(self) -> str:
        url = await self.route.accept(self.browser)
        for name in self.protocol.recruiting.keep_parameters:
            url = url.copy_set_param(name, f"simulated-{self.seed}")
        if self.habits.wants_delays:
            url = url.copy_set_param("delays", "keep")
        response = await self.browser.request("GET", url.raw_path.decode())
        if not response.has_redirect_location:
            raise NoPlace(Page(response.text).text("main p") or f"Status {response.status_code}.")
        return httpx.URL(response.headers["Location"]).path

    async def _effects(self, path: str) -> list[float]:
        return await effects_on_page(self.habits.planted, path) if self.habits.planted else []

    async def _load(self, path: str) -> Page:
        response = await self.browser.request("GET", path)
        if not response.is_success:
            raise GaveUp(f"The worker's page gave status {response.status_code}.")
        return Page(response.text)

    async def _submit(self, path: str, page: Page) -> None:
        name, order, *_ = page.step.split(".")
        effects = await self._effects(path) if name in ("rating", AFTER) else []
        fields = page.fill_in(self.protocol, seeded(self.seed, page.step), effects)
        if name in (SCREENING, AFTER):
            felt = attitude_answers(
                self.protocol,
                self.seed,
                sum(effects) if name == AFTER else None,
                self.first_answers,
            )
            fields |= {item: felt[item] for item in felt.keys() & fields.keys()}
        response = await self.browser.request("POST", path, data=fields)
        if not response.is_redirect:
            fault = Page(response.text).text(".error") or f"status {response.status_code}"
            raise GaveUp(f"The {name} page refused its form: {fault}")
        self.record.forms[name, int(order)] = fields

    async def _ask_step(self, path: str, step: str = "") -> dict[str, Any]:
        response = await self.browser.request("POST", path, data={"step": step}, headers=WANT_JSON)
        if not response.is_success:
            raise GaveUp(f"The worker's page gave status {response.status_code}.")
        return response.json()
