"""What each of our replacements for a part of Django or Channels, and one core, is worth.

    python -m tests.benchmarks.overrides [--sockets N]

The server runs the echo benchmark, and then serves pages to 50 clients at once: first as it is,
and then with the library's own way in place of each of ours.
"""

import argparse
import asyncio
import os
import sys
import time

import django
import httpx

from tests.benchmarks.echo_load import TURNS, all_chats, seat_workers
from tests.benchmarks.scratch_site import scratch_site
from tests.support.processes import Web

CLIENTS, PAGES_EACH = 50, 10


def use_the_orm():
    from surveys.models import rows

    def insert(row):
        row.save()
        return row

    def update(row, **fields):
        for name, value in fields.items():
            setattr(row, name, value)
        row.save(update_fields=list(fields))

    rows.select = lambda model, field, value, lock=False: list(
        model.objects.filter(**{field: value})
    )
    rows.insert, rows.update = insert, update


def commit_each_turn():
    from surveys.chat import thread

    thread.LARGEST_BATCH = 1


def use_the_in_memory_layer():
    from evalsite.local_layer import LocalChannelLayer

    del LocalChannelLayer._clean_expired


def use_djangos_handler():
    from django.core.handlers.asgi import ASGIHandler

    from evalsite import pages

    pages.Pages = ASGIHandler


def use_every_core():
    from evalsite import server

    server.keep_to_one_core = lambda: None


WITHOUT = {
    "nothing": lambda: None,
    "rows.py": use_the_orm,
    "thread.py": commit_each_turn,
    "local_layer.py": use_the_in_memory_layer,
    "pages.py": use_djangos_handler,
    "cores.py": use_every_core,
}


async def load_pages(url, paths):
    async def load(client, path):
        for _ in range(PAGES_EACH):
            (await client.get(path)).raise_for_status()

    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
        await asyncio.gather(*(load(client, path) for path in paths[:CLIENTS]))


def measure(folder, number, name, sockets):
    from tests.support.studies import ECHO, make_study

    study = make_study(name=f"run-{number}", bots={"echo": ECHO}, chat={"max_turns": TURNS + 1})
    paths, web = list(seat_workers(study, sockets)), Web(folder / "web.log")
    web.command = [sys.executable, "-m", __spec__.name, "--serve", name, str(web.port)]
    with web:
        idle = web.cpu_seconds()
        rate, _ = asyncio.run(all_chats(web.url, paths))
        after_turns, started = web.cpu_seconds(), time.perf_counter()
        asyncio.run(load_pages(web.url, paths))
        pages, seconds = CLIENTS * PAGES_EACH, time.perf_counter() - started
        turn, page = (
            (after_turns - idle) / (TURNS * sockets),
            (web.cpu_seconds() - after_turns) / pages,
        )
        web.crash()
    print(
        f"without {name}: {rate:.0f} turns/s at {1000 * turn:.1f} ms of CPU each, "
        f"{pages / seconds:.0f} pages/s at {1000 * page:.1f} ms",
        flush=True,
    )


def serve(name, port):
    from evalsite.cli import main

    os.environ["DJANGO_SETTINGS_MODULE"] = "evalsite.settings"
    django.setup()
    WITHOUT[name]()
    sys.argv[1:] = ["serve", "--port", port]
    main()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sockets", type=int, default=200)
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(*options.serve)
    with scratch_site(EVALSITE_CAPACITY=str(options.sockets * len(WITHOUT))) as folder:
        for number, name in enumerate(WITHOUT):
            measure(folder, number, name, options.sockets)
    return None


if __name__ == "__main__":
    main()
