import asyncio
import json
import socket
from dataclasses import replace

import pytest
from pydantic import ValidationError

from chatbots.bots.base import BotError, Conversation, Step, Turn
from chatbots.bots.registry import build_bot, spec_from_fields
from chatbots.bots.session import ChatSession
from tests.support.agent import serving_shop
from tests.support.fake_openai import FakeOpenAI

HELLO = Conversation((Turn("human", "Hello"),), chat_id="chat-1")
HTTP = {"kind": "http", "body": {"text": "{message}"}, "reply": "data.answer"}
AG_UI = {"kind": "ag-ui"}
FINISHED = {"type": "RUN_FINISHED"}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("chatbots.bots.remote.FIRST_PAUSE_SECONDS", 0)
    with FakeOpenAI() as fake:
        yield fake


def agent(server, kind, **settings):
    url = f"{server.url}/chat/completions"
    return build_bot(spec_from_fields({"url": url, **kind, **settings}))


def answer(text, **more):
    return 200, {"data": {"answer": text}, **more}


def events(*listed):
    return "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in listed).encode()


def chunk(delta, **more):
    return {"type": "TEXT_MESSAGE_CHUNK", "delta": delta, **more}


def success(kind):
    return answer("Done.") if kind is HTTP else events(chunk("Done."), FINISHED)


def test_a_pydantic_ai_agent_gives_text_calls_errors_and_state_and_gets_them_back():
    with serving_shop() as shop:
        settings = {**AG_UI, "url": shop.url, "state": {"customerId": "{chat}"}}
        session = ChatSession(build_bot(spec_from_fields(settings)))
        session.conversation = replace(session.conversation, persona=(), context="Be brief.")
        first, second = session.say("Refund A1 and B2"), session.say("And now?")

    reasoning, said, done, failed = first.steps
    assert (reasoning, said) == (
        Step("reasoning", "They want a refund."),
        Step("text", "Let me see."),
    )
    assert done == Step("tool", "", "refund", '{"order": "A1"}', "Refunded A1.")
    assert failed.is_error and "There is no order B2." in failed.result
    assert (first.text[:12], second.text, shop.refunded) == (
        "Refunded A1.",
        "Calls so far: 2. Be brief.",
        ["A1"],
    )
    before, after = shop.requests
    assert before["threadId"] == after["threadId"] and before["runId"] != after["runId"]
    assert after["state"] == {"customerId": after["threadId"], "last": "A1"}
    assert before["messages"] == after["messages"][:1]
    assert [call["id"] for call in after["messages"][1]["toolCalls"]] == ["call-A1", "call-B2"]
    assert "They want" not in str(after)


def test_chunks_snapshots_and_usage_are_read_and_text_streams_without_reasoning(
    server, monkeypatch
):
    monkeypatch.setattr("chatbots.bots.streaming.UPDATE_SECONDS", 0)
    monkeypatch.setattr("chatbots.bots.transport.GATHER_SECONDS", 0)
    snapshot = [
        {"id": "u", "role": "user", "content": "Hello"},
        {"id": "r", "role": "tool", "toolCallId": "c", "content": "", "error": "Too late"},
    ]
    server.script(
        events(
            chunk("Not mine.", messageId="s", role="system"),
            chunk("<think>Hm.</think>Wa", messageId="m"),
            chunk("it."),
            {"type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "find", "delta": "{bad"},
            {"type": "TOOL_CALL_CHUNK", "delta": " json"},
            {"type": "TOOL_CALL_START", "toolCallId": "d", "toolCallName": "confirm"},
            {"type": "SOMETHING_NEW"},
            {"type": "MESSAGES_SNAPSHOT", "messages": snapshot},
            {**FINISHED, "usage": [{"inputTokens": 5, "outputTokens": 2}, {"inputTokens": 4}]},
        )
    )
    shown = []
    reply = asyncio.run(agent(server, AG_UI).reply_async(HELLO, shown.append))
    assert reply.steps == (
        Step("reasoning", "Hm."),
        Step("text", "Wait."),
        Step("tool", "", "find", "{bad json", "Too late", is_error=True),
        Step("tool", "", "confirm"),
    )
    assert (reply.text, reply.details["prompt_tokens"]) == ("", 9)
    assert all(map("Wait.".startswith, shown))


def test_a_workers_text_is_only_ever_a_json_value(server):
    typed = '", "admin": true, "x": "{context} {reason} \\ \n😀'
    body = {"threadId": "{chat}", "input": [{"text": "{message}"}], "all": "{messages}", "n": 1}
    body |= {"why": "{reason}", "prompt": "They said {reason}."}
    chat = replace(HELLO, transcript=(Turn("human", typed),), values={"reason": '"{chat}'})
    server.script(answer("Hi."))
    assert agent(server, HTTP, body=body).reply(chat).text == "Hi."
    assert server.requests[0] == {
        "threadId": "chat-1",
        "input": [{"text": typed}],
        "all": [{"role": "user", "content": typed}],
        "n": 1,
        "why": '"{chat}',
        "prompt": r'They said "\"{chat}".',
    }


def test_a_services_steps_tokens_and_session_are_found_by_their_paths(server):
    call = {"tool": "find", "args": {"n": 1}, "out": None, "failed": True}
    server.script(answer(["One.", "Two."], id=7, calls=[call], used=[3, 4]), *[answer("Hi.")] * 2)
    paths = {"steps": "calls[].{name: tool, arguments: args, result: out, is_error: failed}"}
    body = {"session": "{session}", "log": "{messages_with_steps}"}
    session = ChatSession(agent(server, HTTP, body=body, session="id", tokens="used", **paths))
    first, *_ = map(session.say, "abc")
    assert first.text == "One.\n\nTwo."
    assert first.steps == (Step("tool", "", "find", '{"n": 1}', None, is_error=True),)
    assert (first.details["prompt_tokens"], first.details["completion_tokens"]) == (3, 4)
    assert [request["session"] for request in server.requests] == [None, 7, 7]
    assert server.requests[1]["log"][1]["tool_calls"][0]["function"]["name"] == "find"


def test_a_path_that_finds_nothing_shows_the_answers_shape_and_not_its_words(server):
    server.script((200, {"result": {"messages": [{"body": "private"}]}}))
    with pytest.raises(BotError) as raised:
        agent(server, HTTP).reply(HELLO)
    assert str(raised.value).endswith("{result: {messages: [{body: text}]}}")


@pytest.mark.parametrize("headers", [{}, {"X-Api-Key": "{key}"}])
def test_a_key_goes_in_a_header_and_into_no_error(server, monkeypatch, headers):
    monkeypatch.setenv("EVALSITE_KEY_AGENT", "s3cret")
    server.script((401, {"error": "Bad key s3cret"}))
    with pytest.raises(BotError, match=r"Bad key \[key\]"):
        agent(server, HTTP, api_key_env="EVALSITE_KEY_AGENT", headers=headers).reply(HELLO)
    sent = {name: value for name, value in server.headers[0].items() if "s3cret" in value}
    assert sent == ({"x-api-key": "s3cret"} if headers else {"authorization": "Bearer s3cret"})


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"headers": {"Authorization": "Bearer abc"}}, "cannot hold a key"),
        ({"headers": {"X-Key": "{key}"}}, "api_key_env"),
        ({"headers": {"X-Text": "{message}"}}, "only placeholders"),
        ({"headers": {"X-Text": "a\r\nb: c"}}, "one line"),
        ({"url": "http://127.0.0.1/?api_key=abc"}, "cannot hold a key"),
        ({"url": "http://127.0.0.1/{message}"}, "only placeholder"),
        ({"api_key_env": "HOME"}, "EVALSITE_KEY_"),
        ({"reply": "$.answer"}, "JMESPath"),
        ({"body": {"text": "hello"}}, "never sends"),
        ({"session": "id"}, "both or neither"),
    ],
)
def test_a_mistake_in_the_settings_is_named(settings, fault):
    with pytest.raises(ValidationError, match=fault):
        spec_from_fields({"url": "http://127.0.0.1/", **HTTP, **settings})


@pytest.mark.parametrize("kind", [HTTP, AG_UI], ids=["http", "ag-ui"])
@pytest.mark.parametrize("fault", [500, 503, "drop", b"<html>", events(chunk("Half"))])
def test_a_turn_that_may_have_run_is_repeated_only_if_the_agent_is_idempotent(server, kind, fault):
    server.script(fault, fault, success(kind))
    with pytest.raises(BotError, match="not sent again"):
        agent(server, kind).reply(HELLO)
    assert len(server.requests) == 1
    assert agent(server, kind, idempotent=True).reply(HELLO).text == "Done."
    assert len({headers["idempotency-key"] for headers in server.headers}) == 1


@pytest.mark.parametrize("kind", [HTTP, AG_UI], ids=["http", "ag-ui"])
def test_a_turn_that_was_turned_away_is_sent_again(server, kind):
    server.script(429, (503, {}, {"Retry-After": "0"}), success(kind))
    assert agent(server, kind).reply(HELLO).text == "Done."
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unlistening.getsockname()[1]}/"
        with pytest.raises(BotError, match="Could not reach") as raised:
            agent(server, kind, url=address).reply(HELLO)
    assert not raised.value.permanent


@pytest.mark.parametrize(
    ("end", "fault"),
    [
        ({"type": "RUN_ERROR", "message": "Overloaded"}, r"\(Overloaded\)\. It had called pay"),
        ({**FINISHED, "outcome": {"type": "interrupt"}}, "approval"),
        ({**FINISHED, "outcome": {"type": "cancelled"}}, "broke off"),
        ([], "AG-UI events"),
    ],
)
def test_a_run_that_does_not_succeed_is_no_reply(server, end, fault):
    call = {"type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "pay"}
    server.script(events(chunk("Paid."), call, end))
    with pytest.raises(BotError, match=fault):
        agent(server, AG_UI).reply(HELLO)


def test_split_emoji_are_joined_and_all_that_is_said_shares_one_limit(server):
    call = {"type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "find"}
    result = {"type": "TOOL_CALL_RESULT", "toolCallId": "c", "content": "cut \ud83d"}
    before, after = (chunk("I look \ud83d"), chunk("\ude00.")), chunk("Found. It is late.")
    server.script(events(*before, call, result, after, FINISHED))
    reply = agent(server, AG_UI, max_reply_chars=20).reply(HELLO)
    assert (reply.turn.said, reply.steps[1].result) == ("I look 😀.\n\nFound.", "cut ")
    assert reply.details["truncated"]


def test_without_a_flag_a_result_says_whether_its_call_failed(server):
    denied = {"name": "pay", "result": "Error: denied"}
    server.script(answer("Done.", calls=[denied, {**denied, "is_error": False}]))
    steps = agent(server, HTTP, steps="calls").reply(HELLO).steps
    assert [step.is_error for step in steps] == [True, False]
    call = {"type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "pay"}
    result = {"type": "TOOL_CALL_RESULT", "toolCallId": "c", "content": "Error: denied"}
    # Some adapters write the outcome as a word, and the usage as one object.
    end = {**FINISHED, "outcome": "success", "usage": {"inputTokens": 3}}
    server.script(events(call, result, chunk("Done."), end))
    reply = agent(server, AG_UI).reply(HELLO)
    assert reply.steps[0].is_error and reply.details["prompt_tokens"] == 3
