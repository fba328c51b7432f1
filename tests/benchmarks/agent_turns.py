"""What a turn costs the site with each kind of bot that waits for a server.

    python -m tests.benchmarks.agent_turns [--turns N]

Each turn takes the site's whole path: the worker's message is stored, the runner asks the bot, and
the reply and its tokens are stored. The stand-in is another process, and gives every kind the same
250 words. An agent also makes one call. The kinds take turns, so that load affects them alike.
"""

import argparse
import asyncio
import json
import multiprocessing
import socket
import statistics
import time

from django.test import override_settings

from tests.benchmarks.scratch_site import scratch_site

WORDS = 250
TURNS_A_CHAT = 5
CALL = {"name": "find_order", "arguments": '{"number": "A17"}', "result": "shipped " * 50}


def serve(listener):
    from aiohttp import web

    def stream(*events):
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return web.Response(text=body, content_type="text/event-stream")

    async def completions(request):
        chunk = {"id": "chatcmpl-0", "object": "chat.completion.chunk", "model": "m"}
        last = {"usage": {"prompt_tokens": 9, "completion_tokens": WORDS}, **chunk}
        if not (await request.json()).get("stream"):
            choice = {"message": {"content": " word" * WORDS}, "finish_reason": "stop"}
            return web.json_response({**last, "choices": [choice]})
        piece = {**chunk, "choices": [{"index": 0, "delta": {"content": " word"}}]}
        return stream(*[piece] * WORDS, {**last, "choices": [{"finish_reason": "stop"}]})

    async def plain(request):
        await request.read()
        return web.json_response({"text": " word" * WORDS, "calls": [CALL], "used": [9, WORDS]})

    async def ag_ui(request):
        run = (await request.json())["runId"]
        return stream(
            {"type": "TOOL_CALL_START", "toolCallId": run, "toolCallName": CALL["name"]},
            {"type": "TOOL_CALL_ARGS", "toolCallId": run, "delta": CALL["arguments"]},
            {"type": "TOOL_CALL_RESULT", "toolCallId": run, "content": CALL["result"]},
            *[{"type": "TEXT_MESSAGE_CONTENT", "messageId": run, "delta": " word"}] * WORDS,
            {"type": "RUN_FINISHED", "usage": [{"inputTokens": 9, "outputTokens": WORDS}]},
        )

    app = web.Application()
    app.router.add_post("/v1/chat/completions", completions)
    app.router.add_post("/http", plain)
    app.router.add_post("/ag-ui", ag_ui)
    web.run_app(app, sock=listener, print=None)


def bots_at(url):
    model = {"kind": "openai", "model": "m", "base_url": f"{url}/v1"}
    paths = {"reply": "text", "steps": "calls", "tokens": "used"}
    return {
        "openai": model,
        "http": {"kind": "http", "url": f"{url}/http", "body": {"all": "{messages}"}, **paths},
        "openai, streamed": {**model, "extra_body": {"stream": True}},
        "ag-ui": {"kind": "ag-ui", "url": f"{url}/ag-ui"},
    }


async def chat(seat):
    """The processor time of one turn, on average."""
    from surveys.chat import room, runner
    from surveys.chat.thread import in_chat_thread

    def say(position):
        return room.say(seat, position, "where is my order", None, claim=True)

    started = time.process_time()
    for turn in range(TURNS_A_CHAT):
        [task] = (await in_chat_thread(say, 2 * turn)).tasks
        runner.start(task.job_id, task)
        await runner.drain()
        state = await in_chat_thread(lambda: room.Room(seat).state())
        assert len(state["messages"][-1]["text"].split()) == WORDS
    return (time.process_time() - started) / TURNS_A_CHAT


def measure(url, turns):
    from surveys.sitting.entry import enter_preview
    from tests.support.sitting import Worker
    from tests.support.studies import make_study

    rules = {"max_turns": TURNS_A_CHAT, "markdown": True}
    study = make_study(bots=bots_at(url), personas="none", chat=rules)
    seconds = {arm.name: [] for arm in study.arms.all()}
    for _ in range(turns // TURNS_A_CHAT):
        for arm in study.arms.all():
            seat = Worker(enter_preview(study, arm)).start().place
            seconds[arm.name].append(asyncio.run(chat(seat)))
    return {name: statistics.median(each) for name, each in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=150, help="for each kind")
    turns = parser.parse_args().turns
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
    with scratch_site(), override_settings(ALLOWED_HOSTS=["testserver"]):
        seconds = measure(f"http://127.0.0.1:{listener.getsockname()[1]}", turns)
    for agent, model in (("http", "openai"), ("ag-ui", "openai, streamed")):
        print(
            f"{agent}: {1000 * seconds[agent]:.1f} ms of processor a turn, against "
            f"{1000 * seconds[model]:.1f} for {model} ({seconds[agent] / seconds[model] - 1:+.0%})"
        )


if __name__ == "__main__":
    main()
