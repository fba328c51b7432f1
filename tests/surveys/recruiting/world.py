"""A study, a marketplace stand-in, and the people on both sides of them."""

import io
import itertools
from urllib.parse import urlsplit

import httpx
from django.core.management import call_command
from django.test import Client

from surveys.entry import consenting
from surveys.payments import payouts, standing
from surveys.payments.review import get_submission
from surveys.recruiting import posting
from surveys.recruiting.mismatches import mismatches
from surveys.recruiting.proposal import propose
from surveys.recruiting.sync import sync
from surveys.sandbox.app import Sandbox
from surveys.sitting.entry import find_by_token
from surveys.sitting.leaving import leave
from surveys.sitting.pages.sequence import move_on
from surveys.sitting.turns import end_chat, load_seats
from surveys.views.exits import hand_back
from tests.support.faults import ScriptedFaults
from tests.support.sitting import pass_page, present_seat
from tests.support.studies import make_study

REWARD = 200
PLACE_COST = {"mturk": 240, "prolific": 267}
HOUR, DAY = 3600, 86_400
LONG_REASON = (
    "Every message of yours repeated the same three words, whatever your partner had asked, "
    "although the instructions asked for a natural chat."
)
NO_SPEED_FLAGS = {"max_characters_per_second": 0, "min_seconds_per_question": 0}

_numbers = itertools.count(1)
_browser = Client()  # One for all, since a new one scans the static files. Workers have no cookies.
_http = httpx.Client(headers={"Accept": "application/json"}, trust_env=False)


class World:
    def __init__(self, server, via, faults=None, pay=None, **keys):
        server.sandbox = self.sandbox = Sandbox(faults=faults or ScriptedFaults())
        self.via, self.sandbox_url = via, server.url
        self.market = getattr(self.sandbox, via, None)
        self.study = make_study(
            **{"personas": "none", "quality": NO_SPEED_FLAGS, **keys},
            pay={"reward": REWARD / 100, "minutes": 10, **(pay or {})},
        )

    @property
    def recruitment(self):
        return self.study.recruitments.last()

    @property
    def origin(self):
        return standing.default_origin(self.study)

    def script(self, call, *faults):
        self.sandbox.faults.script(call, *faults)

    def post(self, places=None, **options):
        self.study.refresh_from_db()
        return posting.post(propose(self.study, self.via, places, **options), "ada")

    def sync(self):
        return sync(self.recruitment)

    def pay(self):
        return payouts.pay(payouts.plan_unflagged(self.study, self.origin), "ada")

    def books(self):
        return standing.books(self.study, self.origin)

    def mismatches(self):
        return [mismatch.kind for mismatch in mismatches(self.study, self.origin)]

    def owed(self):
        return [each.worker_id for each in standing.owed(self.study, self.origin)]

    def on_offer(self):
        if self.via == "mturk":
            return sum(hit.on_offer(self.sandbox.clock.now()) for hit in self.market.hits.values())
        return sum(each.untaken for each in self.market.studies.values() if each.status == "ACTIVE")

    def spent_or_held(self):
        held = self.market.held(*[self.sandbox.clock.now()] if self.via == "mturk" else [])
        return self.market.books.spent + held

    def recruit(self, action, *arguments):
        out = io.StringIO()
        call_command("recruit", action, self.study.name, *map(str, arguments), stdout=out)
        return out.getvalue()

    def person(self):
        number = next(_numbers)
        return Person(self, f"AWORKER{number:07}" if self.via == "mturk" else f"{number:024x}")

    def arrive(self, name=None):
        """Someone who comes by a link with an id, or from Prolific when we have no token."""
        person = Person(self, name) if name else self.person()
        query = f"PROLIFIC_PID={person.id}&STUDY_ID=abc&SESSION_ID=s{person.id}"
        query = f"worker={person.id}" if self.via == "link" else query
        return person.enter(f"{self.recruitment.entry_url}?{query}")

    def done(self, count=1):
        """People who have finished and submitted, as the last sync knows."""
        people = [self.person().accept().enter().finish().submit() for _ in range(count)]
        self.sync()
        return people


class TurnedAway(Exception):
    pass


class Person:
    def __init__(self, world, worker_id):
        self.world, self.id = world, worker_id
        self.url = self._participation = None

    def _at_marketplace(self, method, url, **options):
        response = _http.request(method, url, **options)
        if response.is_error:
            raise TurnedAway(response.json()["error"])
        return response.json()

    def accept(self):
        url = f"{self.world.sandbox_url}/{self.world.via}/accept"
        self.url = self._at_marketplace("POST", url, data={"worker": self.id})["url"]
        return self

    def give_back(self):
        url = f"{self.world.sandbox_url}/{self.world.via}/return"
        self._at_marketplace("POST", url, data={"worker": self.id})
        return self

    def visit(self, url=None, **headers):
        parts = urlsplit(url or self.url)
        return _browser.get(f"{parts.path}?{parts.query}", **headers)

    def enter(self, url=None):
        response = self.visit(url)
        if response.status_code != 302:
            raise TurnedAway(response.text)
        self._participation = find_by_token(response.url.split("/")[2])
        return self

    @property
    def participation(self):
        self._participation.refresh_from_db()
        return self._participation

    @property
    def submission(self):
        return get_submission(self.world.study, self._participation.submission.pk)

    @property
    def dialogues(self):
        return [each for trial in self.participation.trials.all() for each in trial.dialogues()]

    @property
    def exclusion(self):
        return self.participation.trials.first().excluded_reason

    def on_site(self, action):
        """What a researcher does to their submission on Prolific's own site."""
        session, body = self.participation.session_id, {"action": action}
        path = f"submissions/{session}/transition/"
        if action == "REJECT":
            body |= {"message": LONG_REASON, "rejection_category": "OTHER"}
        elif action == "ASK":
            path, body = f"submissions/{session}/request-return/", {"request_return_reasons": ["?"]}
        url, faults = f"{self.world.sandbox_url}/api/v1/{path}", self.world.sandbox.faults
        self.world.sandbox.faults = ScriptedFaults()
        try:
            self._at_marketplace("POST", url, json=body, headers={"Authorization": "Token any"})
        finally:
            self.world.sandbox.faults = faults
        return self

    def bonus_on_site(self, amount):
        now = self.world.sandbox.clock.now()
        self.world.market.pay("bonus", self.id, self.participation.session_id, amount, now)
        return self

    @property
    def earned(self):
        return self.world.market.books.earned(self.id)

    def consent(self, agreed=True):
        with self._participation.locked() as participation:
            consenting.consent(participation, agreed=agreed)
        return self

    def finish(self):
        """Take the sitting's steps without its pages or messages, which have tests of their own."""
        with self._participation.locked() as participation:
            if participation.is_on("entered"):
                consenting.consent(participation, agreed=True)
            if participation.is_on("briefing"):
                pass_page(participation)
            if participation.is_on("chatting"):
                end_chat(load_seats(present_seat(participation).dialogue_id))
                move_on(participation)
                pass_page(participation)
        return self

    def leave(self, status, reason):
        with self._participation.locked() as participation:
            leave(participation, status, reason)
        return self

    def submit(self):
        """Do what the last page says."""
        way = hand_back(self.participation, self.submission)
        if way.form_action:
            self._at_marketplace("POST", way.form_action, data=way.form_fields)
        elif way.url:
            self._at_marketplace("GET", f"{way.url}&participant={self.id}")
        else:
            self.give_back()
        return self

    def submit_without_working(self):
        query = httpx.URL(self.url).params
        if self.world.via == "mturk":
            path, fields = "mturk/externalSubmit", {"assignmentId": query["assignmentId"], "a": "b"}
            self._at_marketplace("POST", f"{self.world.sandbox_url}/{path}", data=fields)
        else:
            path = f"submissions/complete?cc=GUESS&participant={self.id}"
            self._at_marketplace("GET", f"{self.world.sandbox_url}/{path}")
        return self
