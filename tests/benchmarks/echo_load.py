"""Chat turns per second with an echo bot on SQLite, against the same chat on oTree.

EVALSITE_OTREE_APP is the folder of the oTree app, with its load.py, and EVALSITE_OTREE is the
`otree` program of a virtual environment of its own. Without them, only evalsite is measured.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from websockets.asyncio.client import connect

from tests.benchmarks.scratch_site import scratch_site
from tests.support.processes import Process, Web, free_port

TURNS, TEXT = 6, "hello there friend"  # As in the baseline's load.py.
TARGET = 3


async def chat(site, path, trips):
    address = f"{site.replace('http', 'ws')}{path}chat/0/"
    async with connect(address, origin=site, proxy=None, open_timeout=60) as socket:
        for position in range(0, 2 * TURNS, 2):
            started = time.perf_counter()
            await socket.send(json.dumps({"type": "say", "position": position, "text": TEXT}))
            async with asyncio.timeout(60):
                while len(json.loads(await socket.recv())["messages"]) < position + 2:
                    pass
            trips.append(time.perf_counter() - started)


async def all_chats(site, paths):
    """As for the baseline, the clock covers opening and closing the sockets, and no pages."""
    trips, started = [], time.perf_counter()
    await asyncio.gather(*(chat(site, path, trips) for path in paths))
    return len(trips) / (time.perf_counter() - started), statistics.quantiles(trips, n=100)


def seat_workers(study, count):
    from surveys.entry.consenting import consent
    from surveys.sitting.entry import enter_preview, worker_path
    from tests.support.sitting import pass_page

    for _ in range(count):
        with enter_preview(study).locked() as worker:
            consent(worker, agreed=True)
            pass_page(worker)
        yield worker_path(worker)


def measure_evalsite(folder, name, sockets):
    from surveys.models import Message
    from tests.support.studies import ECHO, make_study

    study = make_study(name=name, bots={"echo": ECHO}, chat={"max_turns": TURNS + 1})
    paths = list(seat_workers(study, sockets))
    with Web(folder / "web.log") as web:
        idle_cpu = web.cpu_seconds()
        rate, cuts = asyncio.run(all_chats(web.url, paths))
        cpu = (web.cpu_seconds() - idle_cpu) / (TURNS * sockets)
        web.crash()
    stored = Message.objects.filter(dialogue__study=study).count()
    assert stored == 2 * TURNS * sockets and "ERROR" not in web.output(), web.output()
    print(
        f"evalsite: {sockets} workers: {rate:.0f} turns/s, p50 {cuts[49] * 1e3:.0f} ms, "
        f"p95 {cuts[94] * 1e3:.0f} ms, {cpu * 1e3:.1f} ms of CPU a turn, "
        f"all {stored} messages stored after kill -9"
    )
    return rate


class Otree(Process):
    def __init__(self, app):
        program, self.port = Path(os.environ["EVALSITE_OTREE"]), free_port()
        path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": app, "env": {"PATH": path, "LANG": "C.UTF-8"}}
        subprocess.run(
            [program, "resetdb", "--noinput"], check=True, capture_output=True, **options
        )
        command = [program, "prodserver", f"127.0.0.1:{self.port}"]
        super().__init__(command, app / "otree.log", process_group=0, **options)

    def stop(self):
        os.killpg(self.child.pid, self.stop_signal)  # It has started a second process.
        super().stop()


def measure_otree(folder, name, sockets):
    app = Path(shutil.copytree(os.environ["EVALSITE_OTREE_APP"], folder / name))
    app.chmod(0o700)
    (app / "_static").mkdir()
    with Otree(app) as otree:
        load = [sys.executable, app / "load.py", str(otree.port), str(sockets), "0"]
        line = subprocess.check_output(load, text=True, timeout=300, env={"no_proxy": "*"}).strip()
    print(f"oTree:    {line}")
    return float(re.search(r"(\d+) turns/s", line)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sockets", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ratios = []
    with scratch_site(EVALSITE_CAPACITY=str(options.sockets * options.rounds)) as folder:
        for number in range(options.rounds):
            ours = measure_evalsite(folder, f"round-{number}", options.sockets)
            if os.environ.get("EVALSITE_OTREE"):
                ratios.append(ours / measure_otree(folder, f"round-{number}", options.sockets))
    if ratios:
        ratio, each = statistics.median(ratios), ", ".join(f"{each:.1f}" for each in ratios)
        print(f"evalsite / oTree: median {ratio:.1f} of {each}. The target is {TARGET}.")
        sys.exit(ratio < TARGET)


if __name__ == "__main__":
    main()
