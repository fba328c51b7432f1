"""A worker who goes through the real pages and chat functions, without a server."""

import itertools
import re

from django.db import transaction
from django.test import Client
from django.utils import timezone

from chatbots.bots.registry import build_bot
from surveys.chat import replies, room
from surveys.chat.frames import Rate
from surveys.sitting.entry import enter, find_by_token, worker_path
from surveys.sitting.pages.sequence import move_on, present_page
from surveys.wizard.answering import Wizard

_numbers = itertools.count(1)
LINES = ["hello there, how are you", "that sounds like good fun", "tell me more about that"]


def compute_reply(task):
    bot = task.bot if isinstance(task.bot, Wizard) else build_bot(task.bot)
    return bot.reply(task.conversation)


def run_owed_replies(dialogue_id=None):
    for job_id in replies.unclaimed_jobs(dialogue_id):
        task = replies.claim(job_id)
        replies.deliver(task, compute_reply(task), timezone.now())


def present_seat(participation):
    return present_page(participation).trial.seats()[0]


def pass_page(participation):
    """Send the present page with no answers, and without HTTP. Call it with the study locked."""
    if present_page(participation).submit([]):
        move_on(participation)


class Worker:
    def __init__(self, participation):
        self._participation = participation
        self.path = worker_path(participation)
        self.client = Client(enforce_csrf_checks=True)

    @classmethod
    @transaction.atomic
    def entering(cls, study, arm=None, **arrival):
        defaults = {"origin": "pilot", "source": "link", "worker_id": f"worker-{next(_numbers)}"}
        return cls(enter(study.lock(), chosen_arm=arm, **{**defaults, **arrival}))

    @classmethod
    def at(cls, entry_url):
        return cls(find_by_token(Client().get(entry_url).url.split("/")[2]))

    @property
    def participation(self):
        self._participation.refresh_from_db()
        return self._participation

    @property
    def status(self):
        """The page that the worker is on, or else how the sitting ended."""
        return self.participation.whereabouts

    @property
    def seat(self):
        return present_seat(self.participation)

    @property
    def place(self):
        seat, *beside = present_page(self.participation).trial.seats()
        return room.SeatId(seat.dialogue_id, seat.side, *(each.dialogue_id for each in beside))

    def page(self):
        return self.client.get(self.path).text

    def post(self, **fields):
        step = re.search(r'name="step" value="([^"]+)"', self.page())[1]
        return self.client.post(self.path, {"step": step, **fields})

    def start(self):
        """Consent if need be, and ask for a partner."""
        if self.status == "entered":
            self.post(consent="yes")
        if self.status == "screening":
            self.answer()
        self.post()
        return self

    def state(self):
        return room.Room(self.place).state()

    def say(self, text, typing=None):
        room.say(self.place, len(self.state()["messages"]), text, typing)

    def rate_reply(self, position, question, value):
        frame = Rate(type="rate", position=position, question=question, value=value)
        room.store_answer(self.place, frame)

    def chat(self, lines=LINES):
        """Talk to a bot until the chat may end, and end it."""
        place = self.place
        for line in itertools.cycle(lines):
            for dialogue_id in place.dialogue_ids:
                run_owed_replies(dialogue_id)
            if self.state()["may_finish"]:
                break
            self.say(line)
        room.finish_chat(place)
        return self

    def answer(self, **answers):
        """Answer the page's questions. Those not given get their first option or lowest value."""
        page = self.page()
        firsts = re.findall(r'type="(?:radio|number)" name="(\w+)" (?:value|min)="([^"]+)"', page)
        return self.post(**{**dict(reversed(firsts)), **answers})

    def complete(self, **answers):
        while self.status in ("entered", "screening", "briefing"):
            self.start().chat().answer(**answers)
        if self.status == "closing":
            self.answer(**answers)
        return self
