"""Chats' speed while the Report tab is opened on a large study, and the memory that results take.

python -m tests.benchmarks.report_load [--dialogues N]

The study is 30 real sittings, copied until it is large enough, so few chats need scoring.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import threading
import time

import httpx
from websockets.asyncio.client import connect

from tests.benchmarks.echo_load import TEXT, seat_workers
from tests.benchmarks.scratch_site import scratch_site
from tests.support.processes import EVALSITE, Web

SITTINGS, EACH, CHATTERS, PAUSE = 30, 3, 20, 1.0
TARGETS = {"p95": 0.3, "reopen": 1.0, "megabytes": 300}
# A child of this large process would inherit its peak, so a small process starts the export.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"""


def large_study(dialogues):
    from surveys import models
    from tests.support.sitting import Worker
    from tests.support.studies import ECHO, RATING, make_study

    ratings = [RATING, *({"name": name, "text": "Well?"} for name in ("fluency", "consistency"))]
    study = make_study(
        name="large",
        bots={f"bot{n}": ECHO for n in range(9)},
        questions=[*ratings, {"type": "persona_guess"}],
        dialogues_per_sitting=EACH,
        chat={"min_turns": 8, "max_turns": 8},
    )
    for n in range(SITTINGS):
        Worker.entering(study).complete(engagingness=1 + n % 5, fluency=1 + n % 4)
    names = ("Participation", "Dialogue", "Seat", "Message", "Trial", "Showing", "Answer")
    tables = [getattr(models, name) for name in names]
    for table in tables:
        shifted = ["id", *(f.attname for f in table._meta.fields if f.related_model in tables)]
        rows = list(table.objects.values())
        for copy in range(1, dialogues // (SITTINGS * EACH)):
            table.objects.bulk_create(table(**_copied(row, shifted, copy)) for row in rows)
    return study


def _copied(row, shifted, copy):
    ids = {name: row[name] + 10_000 * copy for name in shifted if row[name]}
    own = {name: f"{row[name]}-{copy}" for name in ("key", "worker_id", "rater") if name in row}
    return row | ids | own


async def chat(site, path, trips, ended, delay):
    address = f"{site.replace('http', 'ws')}{path}chat/0/"
    async with connect(address, origin=site, proxy=None) as socket:
        await asyncio.sleep(delay)
        for position in range(0, 198, 2):
            started = time.perf_counter()
            await socket.send(json.dumps({"type": "say", "position": position, "text": TEXT}))
            while len(json.loads(await socket.recv()).get("messages", ())) < position + 2:
                pass
            trips.append(time.perf_counter() - started)
            if ended.is_set():
                return
            await asyncio.sleep(PAUSE)


def p95_during(site, study, work):
    """The p95 of a chat turn while `work` runs, and the seconds that `work` took."""
    trips, ended, paths = [], threading.Event(), list(seat_workers(study, CHATTERS))

    def timed():
        started = time.perf_counter()
        try:
            work()
        finally:
            ended.set()
        return time.perf_counter() - started

    async def both():
        chats = (chat(site, p, trips, ended, PAUSE * n / CHATTERS) for n, p in enumerate(paths))
        return (await asyncio.gather(asyncio.to_thread(timed), *chats))[0]

    seconds = asyncio.run(both())
    return statistics.quantiles(trips, n=20)[-1], seconds


def open_tab(client):
    """As the page does: it asks for the summary until that is no longer a note on progress."""
    address = "report/summary/?origin=pilot"
    client.get("report/").raise_for_status()
    while "Table 3" not in (text := client.get(address, headers={"HX-Request": "true"}).text):
        address = "report/summary/?origin=pilot&asked=" + re.search(r"asked=([\d.]+)", text)[1]
        time.sleep(1)


def researcher(site):
    from django.conf import settings

    from tests.support.console import Console

    cookies = {settings.SESSION_COOKIE_NAME: Console().client.session.session_key}
    root = f"{site}/console/studies/large/"
    return httpx.Client(base_url=root, cookies=cookies, trust_env=False, timeout=600)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dialogues", type=int, default=9000)
    dialogues = parser.parse_args().dialogues
    with scratch_site(EVALSITE_CAPACITY="200") as folder:
        from django.conf import settings

        from tests.support.studies import ECHO, make_study

        settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "testserver"]
        large_study(dialogues)
        other = make_study(name="chats", bots={"echo": ECHO}, chat={"max_turns": 100})
        found = {"p95": 0, "megabytes": 0}
        with Web(folder / "web.log") as web, researcher(web.url) as client:
            for name, work in {
                "nothing else": lambda: time.sleep(10),
                "a report is built": lambda: open_tab(client),
                "an export is downloaded": lambda: client.get("export/jsonl/").raise_for_status(),
            }.items():
                p95, seconds = p95_during(web.url, other, work)
                found["p95"] = max(found["p95"], p95)
                print(f"While {name} ({seconds:.0f} s): a chat turn's p95 is {p95:.3f} s")
            started = time.perf_counter()
            open_tab(client)
            found["reopen"] = time.perf_counter() - started
            print(f"The unchanged report opens in {found['reopen']:.2f} s")
        for kind in ("jsonl", "csv", "parlai"):
            command = [*EVALSITE, "export", "large", "--format", kind, "--out", folder / kind]
            peak = float(subprocess.check_output([sys.executable, "-c", MEASURE, *command]))
            found["megabytes"] = max(found["megabytes"], peak)
            print(f"export --format {kind}: {peak:.0f} MB")
        command = [*EVALSITE, "report", "large", "--out", folder / "report"]
        peak = float(subprocess.check_output([sys.executable, "-c", MEASURE, *command]))
        print(f"report: {peak:.0f} MB")
    print(f"{dialogues:,} dialogues, with a load average of {os.getloadavg()[0]:.1f}")
    sys.exit(any(found[name] > limit for name, limit in TARGETS.items()))


if __name__ == "__main__":
    main()
