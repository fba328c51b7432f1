"""What real servers and models do, as their documentation and their users describe it."""

import asyncio
import re
import shutil
import ssl
import threading
import tomllib
from pathlib import Path

import pytest
import uvloop

from chatbots.bots import remote, streaming
from chatbots.bots.base import BotError, Conversation, Reply, Turn
from chatbots.bots.endpoint import ENOUGH_EVIDENCE, EndpointBot
from chatbots.bots.plugins import PluginBot
from chatbots.bots.prompting import chat_messages, tidy_reply
from chatbots.bots.reasoning import answer_so_far
from chatbots.bots.registry import build_bot, ping, spec_from_name, why_cut_off
from chatbots.bots.spec import OpenAISpec
from chatbots.bots.streaming import ask
from chatbots.bots.transport import EventReader
from tests.support import skip_unless
from tests.support.certificate import make_certificate
from tests.support.fake_openai import FakeOpenAI

HELLO = Conversation((Turn("human", "Hello"),), persona=("I keep bees.",))
SECRET, ANSWER = "Zq: hide the bees. Be kind.", "Good day!\n\n1. One\n2. Two"
MARKED = [
    f"<think>{SECRET}</think>\n\n{ANSWER}",
    f"<THINKING>{SECRET}</THINKING>{ANSWER}",
    f"[THINK]{SECRET}[/THINK]{ANSWER}",
    f"<|channel|>analysis<|message|>{SECRET}<|end|><|channel|>final<|message|>{ANSWER}",
]
OPENED_BY_TEMPLATE = [f"{SECRET}\n</think>\n\n{ANSWER}", f"analysis{SECRET}assistantfinal{ANSWER}"]
APART = [
    {"reasoning_content": SECRET, "content": ANSWER},
    {"content": [{"type": "thinking", "text": SECRET}, {"type": "text", "text": ANSWER}]},
]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(streaming, "UPDATE_SECONDS", 0)
    with FakeOpenAI() as fake:
        yield fake


def bot(server, **settings):
    return EndpointBot(OpenAISpec(**{"model": "tiny", **settings, "base_url": server.url}))


def streamed(talker):
    shown = []
    return asyncio.run(ask(talker, HELLO, shown.append)), shown


def cut(text):
    return {"content": text, "finish_reason": "length"}


@pytest.mark.parametrize("written", MARKED + OPENED_BY_TEMPLATE + APART)
def test_reasoning_is_kept_as_a_step_and_never_shown(server, written):
    server.script(*[written] * 3)
    talker = bot(server)
    for reply, shown in (streamed(talker), streamed(talker), (talker.reply(HELLO), [])):
        assert reply.text == ANSWER
        assert [(step.kind, SECRET in step.text) for step in reply.steps] == [("reasoning", True)]
        assert all(map(ANSWER.startswith, shown))
    assert len(server.requests) == 3


@pytest.mark.parametrize("written", MARKED + OPENED_BY_TEMPLATE)
def test_no_beginning_of_a_reply_shows_reasoning(written):
    for length in range(len(written) + 1):
        shown = answer_so_far(written[:length], written in OPENED_BY_TEMPLATE)
        assert ANSWER.startswith(shown.strip())
    assert shown.strip() == ANSWER


def test_a_plain_model_streams_once_one_reply_has_shown_that_it_is_plain(server):
    server.script(ANSWER, ANSWER)
    talker = bot(server)
    assert streamed(talker)[1] == []
    reply, shown = streamed(talker)
    assert shown[-1] == reply.text == ANSWER
    assert reply.details["completion_tokens"] == 6


def test_reasoning_that_is_cut_off_before_any_mark_is_not_taken_for_an_answer(server):
    server.script(*[cut(SECRET), "Easy.</think>OK"] * 2)
    with pytest.raises(BotError, match="raise `max_tokens`"):
        bot(server, retries=1).reply(HELLO)
    assert [request["max_tokens"] for request in server.requests] == [200, 1500] * 2


def test_an_answer_that_is_cut_off_is_kept_and_marked(server):
    server.script(cut("First this. Then"), "OK")
    reply = ping(OpenAISpec(model="cut", base_url=server.url))
    assert reply.text == "First this."
    assert "Raise `max_tokens`" in why_cut_off(reply)
    assert not why_cut_off(bot(server).reply(HELLO))


@pytest.mark.parametrize("plain_replies_before", [0, 1, 5])
def test_one_stray_closing_mark_does_not_make_later_replies_fail(server, plain_replies_before):
    talker = bot(server, retries=0)
    server.script(*[ANSWER] * plain_replies_before, "Hm.</think>Hi.", cut("First this. Then"))
    for _ in range(plain_replies_before + 1):
        talker.reply(HELLO)
    assert talker.reply(HELLO).text == "First this."
    talker.reply(HELLO)
    assert streamed(talker)[1]


@pytest.mark.parametrize(
    "end",
    [b"", b"data: [DONE]\n\n", b'data: {"cho', b'data: {"error": {"message": "Overloaded"}}\n\n'],
)
def test_a_stream_that_breaks_off_starts_again_and_doubles_nothing(server, end):
    server.script(b'data: {"choices": [{"delta": {"content": "Half a"}}]}\n\n' + end, "Whole.")
    reply, shown = streamed(bot(server, starts_in_reasoning=False))
    assert (shown[:2], shown[-1], reply.text) == (["Half a", ""], "Whole.", "Whole.")


def test_a_stream_may_be_split_anywhere():
    data = ': ping\r\n\r\ndata:{"choices":[{"delta":{"content":"né"}}]}\r\n\r\ndata: [DONE]\n'
    reader = EventReader()
    events = [event for byte in data.encode() for event in reader.feed(bytes([byte]))]
    assert (events, reader.is_done) == ([{"choices": [{"delta": {"content": "né"}}]}], True)


def test_slow_replies_hold_no_thread_and_can_be_cancelled(server):
    server.script(*["hang"] * 3)
    talker, threads = bot(server), []

    async def wait_then_cancel():
        tasks = [asyncio.create_task(ask(talker, HELLO, in_thread=threads.append)) for _ in "abc"]
        while len(server.requests) < 3:
            await asyncio.sleep(0.005)
        assert all(task.cancel() for task in tasks)
        await asyncio.wait(tasks)
        return talker.reply(HELLO)  # Blocking calls work inside a loop too, as in a notebook.

    assert asyncio.run(wait_then_cancel()).text
    assert not threads


def test_a_python_class_may_stream_and_need_not():
    class Counter:
        def reply_streaming(self, conversation, on_text):
            on_text("One")
            seen.wait(10)
            return "One, two."

    seen = threading.Event()
    reply = asyncio.run(ask(PluginBot("counter", Counter()), HELLO, lambda text: seen.set()))
    assert (reply.text, seen.is_set()) == ("One, two.", True)
    assert streamed(build_bot(spec_from_name("echo"))) == (Reply("You said: Hello"), [])


def refusing(*fields, wrapped=lambda text: {"error": {"message": text}}):
    def objection(request):
        sent = {*request, request["messages"][0]["role"]}
        return next((wrapped(f"'{f}' is not supported.") for f in fields if f in sent), None)

    return objection


SERVERS = {
    "OpenAI": refusing("max_tokens"),
    "Azure OpenAI": refusing("max_tokens"),
    "Anthropic": refusing("n"),
    "Gemini": refusing("seed", wrapped=lambda text: [{"error": {"message": text}}]),
    "Mistral": refusing(
        *("seed", "max_completion_tokens", "stream_options"),
        wrapped=lambda text: {"message": {"detail": [{"msg": text}]}},
    ),
    "vLLM": refusing("system"),  # As with a chat template that has no such role.
    "Ollama": refusing(),
    "llama.cpp": refusing(),
    "transformers serve": refusing("n"),
}


@pytest.mark.parametrize("name", SERVERS)
def test_the_documented_settings_suit_each_server(server, monkeypatch, name):
    page = (Path(__file__).parents[2] / "docs/studies/model-servers.md").read_text(encoding="utf-8")
    line = re.search(rf"^# {re.escape(name)}\n\w+ = (.+)", page, re.MULTILINE)[1]
    settings = tomllib.loads(f"bot = {line}")["bot"]
    monkeypatch.setenv(OpenAISpec(**settings).api_key_env or "UNUSED", "key")
    server.objection, talker = SERVERS[name], bot(server, **settings)

    assert all(streamed(talker)[0].text for _ in range(ENOUGH_EVIDENCE))
    assert "I keep bees." in server.requests[-1]["messages"][0]["content"]
    asked = len(server.requests)
    talker.reply(HELLO)
    assert len(server.requests) == asked + 1
    assert len(talker.candidates(HELLO, 3)) == 3


def test_a_limit_in_extra_body_replaces_ours(server):
    bot(server, extra_body={"max_completion_tokens": 50}).reply(HELLO)
    assert "max_tokens" not in server.requests[0]


@pytest.mark.parametrize("fields", [["temperature"], ["max_tokens", "max_completion_tokens"]])
def test_a_setting_that_matters_is_never_dropped(server, fields):
    server.objection = refusing(*fields)
    with pytest.raises(BotError, match="Remove or change any") as raised:
        bot(server, temperature=0.5).reply(HELLO)
    assert raised.value.permanent


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Try these.\n\n1. Restart it.\n2. Unplug the", "Try these.\n\n1. Restart it."),
        ("Bring:\n1. Rope\n2. Map\n3.", "Bring:\n1. Rope\n2. Map"),
        ("Do so.\n\n**2.** Then", "Do so."),
        ("Do so.\n### Step 2. Then", "Do so."),
        ("Steps: 1. Wait. 2. Call the", "Steps: 1. Wait."),
        ("Take 1. rope 2.", "Take 1. rope"),
        ("Two ways:\n1.", "Two ways:"),
        ("I am 25. And you", "I am 25."),
        ("再起動します。\n2. 電源を", "再起動します。"),
    ],
)
def test_a_cut_reply_never_ends_on_a_list_number(written, kept):
    assert tidy_reply(written, 1000, ran_out=True) == (kept, True)
    assert tidy_reply(f"{written}  and so on", len(written), ran_out=False) == (kept, True)


def test_the_context_goes_only_where_the_prompt_asks_and_lines_stay_as_written():
    turns = (Turn("human", "a\nb"), Turn("bot", ANSWER), Turn("human", "c"))
    chat = Conversation(turns, context="Order {persona} is late.")
    sent = [message["content"] for message in chat_messages("Know: {context}", chat)]
    assert sent == ["Know: Order {persona} is late.", "a\nb", ANSWER, "c"]
    assert "late" not in str(chat_messages("Help.", chat))


def test_assistants_get_longer_limits_unless_the_file_set_its_own():
    spec = OpenAISpec(model="tiny", max_tokens=300)
    assistant = spec.for_assistants()
    assert (spec.max_reply_chars, assistant.max_reply_chars) == (1000, 20_000)
    assert assistant.max_tokens == 300
    assert "{context}" in assistant.system_prompt


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def test_a_stream_is_whole_when_its_https_server_hangs_up_at_once(tmp_path, run):
    skip_unless(shutil.which("openssl"), "needs openssl")
    certificate = make_certificate(tmp_path)
    with FakeOpenAI().use_tls(certificate) as server:
        server.seconds_between_lines = 0.0002
        server.script(*[ANSWER] * 20)
        talker = bot(server, retries=0)
        talker.server.certificates = ssl.create_default_context(cafile=certificate)
        replies = [run(ask(talker, HELLO, lambda text: None)).text for _ in range(20)]
    assert replies == [ANSWER] * 20
