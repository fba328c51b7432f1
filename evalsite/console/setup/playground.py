"""Chatting with any bot. The page carries the transcript, so no message is stored."""

import time
import uuid
from dataclasses import dataclass, replace
from itertools import islice

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from pydantic import BaseModel, JsonValue, ValidationError

from chatbots.bots.base import BotError, Conversation, Reply, Step, Turn, continued
from chatbots.bots.placeholders import names_in
from chatbots.bots.registry import bot_names, build_bot, spec_from_name
from chatbots.bots.spec import BaseSpec, BotSpec
from chatbots.dealing import deal
from chatbots.discovery.facts import POOL_SIZE
from chatbots.errors import UserError
from chatbots.personas import builtin_personas
from evalsite.console.pages import cleaned
from surveys.lib.message_text import as_written
from surveys.lib.reply_markdown import reply_html
from surveys.lib.shown_reply import EVERYTHING, ReplyView, chars_for_each
from surveys.models import Arm, Study, Usage
from surveys.models.model_costs import NO_ROOM, ModelCosts
from surveys.sitting.personas import persona_pool
from surveys.sitting.worker_values import with_values
from surveys.studies.lifecycle import is_replaced, versions_of
from surveys.study_file.chat import MAX_MESSAGE_CHARS
from surveys.study_file.language import in_language_of, translated
from surveys.study_file.placeholders import worker_names

DEFAULT_BOT = "profile_memory_plus+rerank"
ARM_PREFIX = "arm:"
MAX_TURNS = 50
STUDIES_OFFERED = 20


class Setup(forms.Form):
    bot = forms.CharField(required=False, empty_value=DEFAULT_BOT)
    seed = forms.IntegerField(required=False, min_value=0, max_value=2**31)


class Saying(Setup):
    text = forms.CharField(label="Your message", max_length=MAX_MESSAGE_CHARS)
    chat = forms.UUIDField(required=False)


class Done(BaseModel):
    """What the page keeps of a reply besides its text."""

    steps: tuple[Step, ...] = ()
    session: JsonValue = None


@dataclass(frozen=True)
class Stage:
    """The bot, and what the seed deals to it and to you."""

    label: str
    spec: BotSpec
    chat: Conversation
    your_persona: tuple[str, ...] = ()
    arm: Arm | None = None

    @property
    def choice(self) -> str:
        return f"{ARM_PREFIX}{self.arm.pk}" if self.arm else self.label

    @property
    def task_html(self) -> str:
        return reply_html(self.chat.task)

    @property
    def value_names(self) -> list[str]:
        """What the bot or the task takes from a worker's sitting, and is typed in here."""
        named = [*worker_names(self.spec), *names_in([self.chat.task, self.chat.context])]
        offered = self.arm.study.protocol.worker_values if self.arm else []
        return [name for name in offered if name in named]


def _stage(bot: str, seed: int) -> Stage:
    if bot in bot_names():
        yours, chat = deal(builtin_personas(), seed, pool_size=POOL_SIZE)
        return Stage(bot, spec_from_name(bot), replace(chat, seed=seed), yours)
    arm = _find_arm(bot)
    study, yours, chat = arm.study, (), Conversation()
    if personas := [tuple(facts) for facts in persona_pool(study)]:
        yours, chat = deal(personas, seed, pool_size=study.protocol.discovery.pool_size)
    if tasks := study.tasks.count():
        task = study.tasks.all()[seed % tasks]
        with in_language_of(study.protocol):
            chat = replace(chat, task=translated(task.text), context=task.context)
    spec = study.runnable(arm.partner.model_dump())
    return Stage(arm.name, spec, replace(chat, seed=seed), yours, arm)


def _find_arm(bot: str) -> Arm:
    """An edit makes a new version of the study, and a page that is open follows it there."""
    pk = bot.removeprefix(ARM_PREFIX)
    arm = Arm.objects.filter(pk=pk).first() if pk.isdecimal() and len(pk) < 19 else None
    if arm and is_replaced(arm.study):
        present = [each for each in versions_of(arm.study) if not is_replaced(each)]
        arm = Arm.objects.filter(study__in=present, name=arm.name).first()
    if arm is None or not isinstance(arm.partner, BaseSpec):
        raise UserError(f"There is no bot called {bot!r}. Choose one from the playground's list.")
    return arm


def _menu(chosen: Arm | None) -> list[tuple[str, list[tuple[str, str]]]]:
    recent = Study.objects.order_by("-pk").prefetch_related("arms").iterator(STUDIES_OFFERED)
    studies = list(islice((each for each in recent if not is_replaced(each)), STUDIES_OFFERED))
    if chosen and chosen.study not in studies:
        studies.append(chosen.study)
    menu = [("Built in", [(name, name) for name in bot_names()])]
    for study in studies:
        arms = [arm for arm in study.arms.all() if isinstance(arm.partner, BaseSpec)]
        menu.append((f"Study {study.name}", [(f"{ARM_PREFIX}{arm.pk}", arm.name) for arm in arms]))
    return menu


@require_GET
def playground(request: HttpRequest) -> HttpResponse:
    setup = cleaned(Setup(request.GET))
    stage = _stage(setup["bot"], setup["seed"] or 0)
    context = {
        "section": "playground",
        "stage": stage,
        "chat_id": uuid.uuid4(),
        "menu": _menu(stage.arm),
        "max_chars": MAX_MESSAGE_CHARS,
    }
    return render(request, "console/playground.html", context)


@require_POST
def say(request: HttpRequest) -> HttpResponse:
    said, earlier = cleaned(Saying(request.POST)), request.POST.getlist("said")
    if len(earlier) >= 2 * MAX_TURNS:
        raise UserError(f"A chat here ends after {MAX_TURNS} turns. Start a new one.")
    stage = _stage(said["bot"], said["seed"] or 0)
    values = {name: request.POST.get(f"value-{name}", "") for name in stage.value_names}
    chat = with_values(replace(stage.chat, chat_id=str(said["chat"] or uuid.uuid4())), values)
    chat = _so_far(chat, [*earlier, said["text"]], request.POST.getlist("done"))
    started = time.perf_counter()
    reply = _ask(stage, chat)
    steps = [step.as_json() for step in reply.steps]
    is_markdown = stage.arm and stage.arm.study.protocol.chat.markdown
    view = ReplyView(bool(is_markdown), EVERYTHING, chars_for_each([steps]))
    kept = tuple(step for step in reply.steps if step.kind != "reasoning")
    context = {
        "text": said["text"],
        "said": {"text": said["text"]},
        "reply": reply,
        "done": Done(steps=kept, session=continued(chat, reply).session).model_dump_json(),
        "shown": view.show(reply.text, steps, is_filtered=reply.is_filtered),
        "seconds": time.perf_counter() - started,
        "candidates": reply.details.get("candidates", []) if stage.spec.rerank else [],
    }
    return render(request, "console/_exchange.html", context)


def _so_far(chat: Conversation, texts: list[str], kept: list[str]) -> Conversation:
    try:
        done = iter([Done.model_validate_json(each) for each in kept])
    except ValidationError:
        raise UserError("This page has lost a part of the chat. Start a new one.") from None
    for position, text in enumerate(map(as_written, texts)):
        if position % 2:
            own = next(done, Done())
            chat = continued(chat, Reply(text, {"session": own.session}, own.steps))
        else:
            chat = replace(chat, transcript=(*chat.transcript, Turn("human", text)))
    return chat


def _ask(stage: Stage, chat: Conversation) -> Reply:
    arm, replies = stage.arm, len(chat.transcript) // 2
    if arm and not ModelCosts(arm.study).affords_call(arm.name, replies):
        raise UserError(NO_ROOM)
    outcome: Reply | BotError
    try:
        outcome = build_bot(stage.spec).reply(chat)
    except BotError as error:
        outcome = error
    if arm:
        Usage.record(arm.study_id, arm.name, Usage.Purpose.PLAYGROUND, outcome.details)
    if isinstance(outcome, BotError):
        raise UserError(f"The bot did not reply. {outcome}") from outcome
    return outcome
