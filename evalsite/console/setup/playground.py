"""Chatting with any bot. The page carries the transcript, so nothing is stored."""

import time
from dataclasses import dataclass

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from chatbots.bots.base import BotError, Conversation, Turn
from chatbots.bots.registry import bot_names, build_bot, spec_from_name
from chatbots.bots.spec import BaseSpec, BotSpec
from chatbots.dealing import deal
from chatbots.discovery.facts import POOL_SIZE
from chatbots.errors import UserError
from chatbots.personas import builtin_personas
from evalsite.console.pages import cleaned
from surveys.lib.message_text import as_written
from surveys.lib.reply_markdown import reply_html
from surveys.models import Arm, Study
from surveys.sitting.personas import persona_pool
from surveys.study_file.chat import MAX_MESSAGE_CHARS

DEFAULT_BOT = "profile_memory_plus+rerank"
ARM_PREFIX = "arm:"
MAX_TURNS = 50
STUDIES_OFFERED = 20


class Setup(forms.Form):
    bot = forms.CharField(required=False, empty_value=DEFAULT_BOT)
    seed = forms.IntegerField(required=False, min_value=0, max_value=2**31)


class Saying(Setup):
    text = forms.CharField(label="Your message", max_length=MAX_MESSAGE_CHARS)


@dataclass(frozen=True)
class Stage:
    """The bot, and what the seed deals to it and to you."""

    label: str
    spec: BotSpec
    persona: tuple[str, ...] = ()
    your_persona: tuple[str, ...] = ()
    fact_pool: tuple[str, ...] = ()
    is_markdown: bool = False


def _stage(bot: str, seed: int) -> Stage:
    if bot in bot_names():
        label, spec, personas, size = bot, spec_from_name(bot), builtin_personas(), POOL_SIZE
        is_markdown = False
    else:
        arm = _find_arm(bot)
        study, label = arm.study, arm.name
        spec, size = study.runnable(arm.partner.model_dump()), study.protocol.discovery.pool_size
        personas = [tuple(facts) for facts in persona_pool(study)]
        is_markdown = study.protocol.chat.markdown
    if not personas:
        return Stage(label, spec, is_markdown=is_markdown)
    yours, chat = deal(personas, seed, pool_size=size)
    return Stage(label, spec, chat.persona, yours, chat.fact_pool, is_markdown)


def _find_arm(bot: str) -> Arm:
    pk = bot.removeprefix(ARM_PREFIX)
    arm = Arm.objects.filter(pk=pk).first() if pk.isdecimal() and len(pk) < 19 else None
    if arm is None or not isinstance(arm.partner, BaseSpec):
        raise UserError(f"There is no bot called {bot!r}. Choose one from the playground's list.")
    return arm


def _menu(chosen: str) -> list[tuple[str, list[tuple[str, str]]]]:
    studies = list(Study.objects.order_by("-pk").prefetch_related("arms")[:STUDIES_OFFERED])
    if chosen not in bot_names() and (study := _find_arm(chosen).study) not in studies:
        studies.append(study)
    menu = [("Built in", [(name, name) for name in bot_names()])]
    for study in studies:
        arms = [arm for arm in study.arms.all() if isinstance(arm.partner, BaseSpec)]
        menu.append((f"Study {study.name}", [(f"{ARM_PREFIX}{arm.pk}", arm.name) for arm in arms]))
    return menu


@require_GET
def playground(request: HttpRequest) -> HttpResponse:
    setup = cleaned(Setup(request.GET))
    bot, seed = setup["bot"], setup["seed"] or 0
    context = {
        "section": "playground",
        "bot": bot,
        "seed": seed,
        "stage": _stage(bot, seed),
        "menu": _menu(bot),
        "max_chars": MAX_MESSAGE_CHARS,
    }
    return render(request, "console/playground.html", context)


@require_POST
def say(request: HttpRequest) -> HttpResponse:
    said, earlier = cleaned(Saying(request.POST)), request.POST.getlist("said")
    if len(earlier) >= 2 * MAX_TURNS:
        raise UserError(f"A chat here ends after {MAX_TURNS} turns. Start a new one.")
    seed = said["seed"] or 0
    stage = _stage(said["bot"], seed)
    texts = enumerate([*earlier, said["text"]])
    transcript = tuple(Turn("bot" if at % 2 else "human", as_written(text)) for at, text in texts)
    started = time.perf_counter()
    try:
        reply = build_bot(stage.spec).reply(
            Conversation(transcript, stage.persona, stage.fact_pool, seed)
        )
    except BotError as error:
        raise UserError(f"The bot did not reply. {error}") from error
    candidates = reply.details.get("candidates", [])
    context = {
        "text": said["text"],
        "said": {"text": said["text"]},
        "reply": reply,
        "shown": {"text": reply.text, "html": reply_html(reply.text) if stage.is_markdown else ""},
        "seconds": time.perf_counter() - started,
        "candidates": candidates if stage.spec.rerank else [],
    }
    return render(request, "console/_exchange.html", context)
