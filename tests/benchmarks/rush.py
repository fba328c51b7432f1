"""A crowd arrives at once, with empty caches, and then chats with a streamed language model.

    python -m tests.benchmarks.rush [--workers N] [--ramp SECONDS] [--via prolific]

One `serve` runs on SQLite with its default settings. The model takes 5 to 10 seconds, and a second
study, whose model takes 0.2 seconds and is not streamed, runs meanwhile.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import multiprocessing
import random
import resource
import socket
import sys
import time
from collections import defaultdict

import uvloop

from tests.benchmarks.bot_load import percentile
from tests.benchmarks.scratch_site import scratch_site
from tests.benchmarks.visitor import Visitor, say
from tests.support.processes import Web

MESSAGE_SECONDS = 20  # From one of a worker's messages to the next, on average.
MODEL_SECONDS = {"slow": (5, 10), "quick": (0.2, 0.2)}
QUICK_WORKERS, REFRESH_SECONDS = 5, 10
EVENTS = 100
TOKENS = {"prompt_tokens": 500, "completion_tokens": 250}  # Counting them costs two more writes.
PARAGRAPHS = (
    "## A plan\n\nHere is **one way** to do it, with `a little code` and some more words.\n\n"
    + "".join(f"{n}. Take the *next* step, and see whether it has helped.\n" for n in range(1, 9))
    + "\nThat is all there is to it, but do ask again if anything is still unclear to you.\n\n"
)
REPLY = (2 * PARAGRAPHS)[:1000]  # The default pace shows this much in the model's shortest time.


def serve_model(listener):
    from aiohttp import web

    def event(usage=None, **choice):
        chunk = {"model": "m", "choices": [{"index": 0, **choice}], "usage": usage}
        return f"data: {json.dumps(chunk)}\n\n".encode()

    cuts = [len(REPLY) * n // EVENTS for n in range(EVENTS + 1)]
    events = [event(delta={"content": REPLY[a:b]}) for a, b in itertools.pairwise(cuts)]

    async def answer(request):
        asked, started = await request.json(), time.perf_counter()
        seconds = float(asked["messages"][-1]["content"].split()[-1])
        if not asked.get("stream"):
            await asyncio.sleep(seconds)
            choice = {"message": {"content": REPLY}, "finish_reason": "stop"}
            return web.json_response({"model": "m", "choices": [choice], "usage": TOKENS})
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for sent, each in enumerate(events, 1):
            await asyncio.sleep(started + seconds * sent / EVENTS - time.perf_counter())
            await response.write(each)
        await response.write(event(TOKENS, delta={}, finish_reason="stop") + b"data: [DONE]\n\n")
        return response

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, backlog=2048, print=None, loop=uvloop.new_event_loop())


def make(model, url):
    from tests.support.studies import make_study

    bot = {"kind": "openai", "model": model, "base_url": url}
    chat = {"markdown": True, "stream": model == "slow", "min_turns": 30, "max_turns": 30}
    keys = {"tasks": "builtin", "dialogues_per_bot": 1000, "chat": chat, "personas": "none"}
    return make_study(name=model, bots={"a": bot, "b": bot}, **keys)


async def link_for(route, visitor, name):
    worker = route.worker_id(name)
    if not hasattr(route, "sandbox_url"):
        return f"{route.entry_url}?worker={worker}"
    accept, headers = f"{route.sandbox_url}/prolific/accept", {"Accept": "application/json"}
    async with visitor.http.post(accept, data={"worker": worker}, headers=headers) as response:
        return (await response.json())["url"]


async def run_crowds(site, routes, options):
    """Every measure's values, by its name."""
    seen, ends = defaultdict(list), time.perf_counter() + options.ramp + options.seconds

    async def visit(model, number, wait):
        await asyncio.sleep(wait)
        visitor, rng = Visitor(site), random.Random(number)
        async with visitor.http:
            link = await link_for(routes[model], visitor, str(number))
            started = time.perf_counter()
            chat = await visitor.reach_chat(link)
            seen["entry"].append(time.perf_counter() - started)
            seen["page"] += visitor.page_seconds
            seen["in line"].append(visitor.was_in_line)
            thinking = MESSAGE_SECONDS - sum(MODEL_SECONDS["slow"]) / 2
            for position in range(0, 58, 2):
                await idle(chat, thinking * rng.uniform(0.2, 1.8))
                if time.perf_counter() > ends:
                    break
                own = round(rng.uniform(*MODEL_SECONDS[model]), 2)
                seen[model].append(await say(chat, position, f"please take {own}") - own)

    sizes = {"slow": options.workers, "quick": QUICK_WORKERS}
    await asyncio.gather(
        *(visit(m, n, options.ramp * n / sizes["slow"]) for m in sizes for n in range(sizes[m]))
    )
    return seen


async def idle(chat, seconds):
    """Answer the server's pings, and ask for the state after a silence, as the page does."""
    while seconds > 0:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, REFRESH_SECONDS)):
                while True:
                    await chat.receive_str()
        if (seconds := seconds - REFRESH_SECONDS) > 0:
            await chat.send_json({"type": "refresh"})


def measure(folder, model_url, options):
    from surveys.models import Message, Usage
    from surveys.rehearsal.run import simulated_places

    slow, quick = make("slow", model_url), make("quick", model_url)
    with (
        Web(folder / "web.log") as web,
        simulated_places(slow, options.workers, web.url, options.via, "benchmark") as slow_route,
        simulated_places(quick, QUICK_WORKERS, web.url, "link", "benchmark") as quick_route,
    ):
        cpu, started = web.cpu_seconds(), time.perf_counter()
        seen = uvloop.run(run_crowds(web.url, {"slow": slow_route, "quick": quick_route}, options))
        cores = (web.cpu_seconds() - cpu) / (time.perf_counter() - started)
        memory, threads = web.peak_megabytes(), web.threads()
    assert "ERROR" not in web.output(), web.output()
    assert Message.objects.count() == 2 * (len(seen["slow"]) + len(seen["quick"]))
    assert Message.objects.count() == 2 * Usage.objects.count()
    entry, page, late, other = (percentile(seen[n], 95) for n in ("entry", "page", "slow", "quick"))
    print(
        f"{options.workers} people in {options.ramp:g} s, of whom {sum(seen['in line'])} were told "
        f"to wait in line; {len(seen['slow'])} replies, all stored. 95th percentiles:\n"
        f"  from the link to the chat: {entry:.2f} s (target: 3)\n"
        f"  a page with its files: {page:.2f} s (target: 1)\n"
        f"  a reply, beyond the model's own time: {late:.2f} s (target: 1)\n"
        f"  the same in the other study: {other:.2f} s\n"
        f"Server: {cores:.2f} cores, {threads} threads, {memory:.0f} MB at most (target: 1000)"
    )
    return entry < 3 and page < 1 and late < 1 and memory < 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1000)
    parser.add_argument("--ramp", type=float, default=60, help="Seconds over which workers come.")
    parser.add_argument("--seconds", type=float, default=40, help="How long all chat after that.")
    parser.add_argument("--via", choices=["link", "prolific"], default="link")
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.Process(target=serve_model, args=(listener,), daemon=True).start()
    with scratch_site() as folder:
        met = measure(folder, f"http://127.0.0.1:{listener.getsockname()[1]}/v1", options)
    print("Every target is met." if met else "A target is missed.")
    sys.exit(not met)


if __name__ == "__main__":
    main()
