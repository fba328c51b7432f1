"""What it costs to let people in, in a new study and in a large one, and against two peers.

    python -m tests.benchmarks.entry [sittings] [transcripts] [rate] [--against COMMIT]

`sittings` gives the server's processor time for a whole sitting of one turn, with a browser's
files. `--against` measures that for another commit in the same run. `transcripts` gives the time
to hand 40 raters their next transcript. `rate` gives entries a second, and those of oTree if the
variables that `echo_load` describes are set.
"""

import argparse
import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import uvloop

from tests.benchmarks.echo_load import Otree
from tests.benchmarks.scratch_site import scratch_site
from tests.benchmarks.visitor import SOCKET, Visitor, say
from tests.support.processes import ROOT, Web

SITTINGS, LARGE, RATERS, ENTRIES, AT_ONCE = 40, 10_000, 40, 300, 10
KINDS = {"one chat": {}, "side by side": {"side_by_side": True, "questions": [{"type": "vote"}]}}


def chat_study(name, **keys):
    from tests.support.studies import ECHO, make_study

    bots, chat = {f"bot{n}": ECHO for n in range(4)}, {"min_turns": 1, "max_turns": 1}
    keys |= {"tasks": "builtin", "personas": "none", "dialogues_per_bot": 10_000}
    keys["pay"] = {"reward": 1, "minutes": 3}
    return make_study(name=name, bots=bots, chat=chat, **keys)


def open_link(study, web):
    from surveys.rehearsal.run import simulated_places

    return simulated_places(study, 10_000, web.url, "link", "benchmark")


def newcomer(route):
    return f"{route.entry_url}?worker={uuid.uuid4().hex}"


async def sit(site, link):
    visitor = Visitor(site)
    async with visitor.http:
        socket = await visitor.reach_chat(link)
        await say(socket, 0)
        await socket.send_json({"type": "finish"})
        while (await socket.receive_json())["type"] != "moved":
            pass
        await socket.close()
        await visitor.load(visitor.url)
        while visitor.step:
            await visitor.send_form()
        assert "completion-code" in visitor.page, visitor.page


def cost_of_sittings(web, route):
    uvloop.run(sit(web.url, newcomer(route)))  # The first one fills the server's caches.
    before = web.cpu_seconds()
    for _ in range(SITTINGS):
        uvloop.run(sit(web.url, newcomer(route)))
    return 1000 * (web.cpu_seconds() - before) / SITTINGS


def grow(study):
    """Copy the study's sittings, with their chats and trials, until it has LARGE of them."""
    from surveys import models

    paths = {
        models.Participation: "study",
        models.Submission: "participation__study",
        models.Dialogue: "study",
        models.Seat: "dialogue__study",
        models.Trial: "participation__study",
        models.Showing: "trial__participation__study",
    }
    rows = {model: list(model.objects.filter(**{path: study})) for model, path in paths.items()}
    spans = {model: model.objects.latest("pk").pk for model in paths}
    for model, originals in rows.items():
        copies = []
        for number in range(1, LARGE // len(rows[models.Trial]) + 1):
            for row in originals:
                values = {}
                for field in model._meta.concrete_fields:
                    value = getattr(row, field.attname)
                    if value and (field.primary_key or field.related_model in spans):
                        value += number * spans[field.related_model or model]
                    elif value and field.name in ("key", "worker_id", "rater", "code"):
                        value = f"{number}-{value}"[: field.max_length]
                    values[field.attname] = value
                copies.append(model(**values))
        model.objects.bulk_create(copies)
    if tallies := getattr(study, "tallies", None):
        tallies.all().delete()


def sittings(folder, web):
    for number, (kind, keys) in enumerate(KINDS.items()):
        study = chat_study(f"sittings-{number}", **keys)
        with open_link(study, web) as route:
            new = cost_of_sittings(web, route)
            grow(study)
            study.recruitments.update(wanted=2 * LARGE)
            large = cost_of_sittings(web, route)
        print(f"A sitting, {kind}: {new:.0f} ms, and {large:.0f} ms after {LARGE:,} trials")


def transcripts(folder, web):
    from tests.support.studies import make_study

    async def reach_first(route):
        visitor = Visitor(web.url)
        await visitor.load(newcomer(route))
        while not visitor.step.startswith("rating"):
            await visitor.send_form()
        return visitor

    async def next_for_all(route):
        raters = [await reach_first(route) for _ in range(RATERS)]
        started, cpu = time.perf_counter(), web.cpu_seconds()
        await asyncio.gather(*(each.send_form() for each in raters))
        spent = time.perf_counter() - started, web.cpu_seconds() - cpu
        assert all(each.step.startswith("rating.1") for each in raters)
        await asyncio.gather(*(each.http.close() for each in raters))
        return spent

    for number, (kind, keys) in enumerate(KINDS.items()):
        for size in (2_000, 20_000):
            rows = (f"bot{n % 4},Why is it {n // 4}?,It is because of {n}.\n" for n in range(size))
            (file := folder / "transcripts.csv").write_text("bot,prompt,response\n" + "".join(rows))
            name, stored = f"stored-{number}-{size}", {"transcripts": str(file), "bots": {}}
            study = make_study(name=name, dialogues_per_sitting=5, **stored, **keys)
            with open_link(study, web) as route:
                seconds, cpu = uvloop.run(next_for_all(route))
            print(
                f"The next of {size:,} transcripts for {RATERS} raters, {kind}: {seconds:.2f} s, "
                f"and {cpu:.2f} s of processor time"
            )


async def entries_a_second(site, links):
    """From the link to a chat that is ready, with every page and file on the way."""

    async def enter_in_turn():
        while links:
            visitor = Visitor(site)
            async with visitor.http:
                await visitor.reach_chat(links.pop())
            assert SOCKET.search(visitor.page)
            pages.append(len(visitor.page_seconds))

    pages, started = [], time.perf_counter()
    await asyncio.gather(*(enter_in_turn() for _ in range(AT_ONCE)))
    return len(pages) / (time.perf_counter() - started), max(pages)


def rate(folder, web):
    with open_link(chat_study("rate"), web) as route:
        links = [newcomer(route) for _ in range(ENTRIES)]
        ours, pages = uvloop.run(entries_a_second(web.url, links))
    print(f"evalsite: {ours:.1f} entries a second, each of {pages} pages")
    if not os.environ.get("EVALSITE_OTREE"):
        return
    app = Path(shutil.copytree(os.environ["EVALSITE_OTREE_APP"], folder / "otree"))
    app.chmod(0o700)
    (app / "_static").mkdir()
    with Otree(app) as otree, httpx.Client(trust_env=False, timeout=600) as http:
        site, asked = f"http://127.0.0.1:{otree.port}", {"session_config_name": "chat"}
        made = http.post(f"{site}/api/sessions", json=asked | {"num_participants": ENTRIES})
        people = http.get(f"{site}/api/sessions/{made.json()['code']}").json()["participants"]
        links = [f"{site}/InitializeParticipant/{each['code']}" for each in people]
        theirs, pages = uvloop.run(entries_a_second(site, links))
    print(f"oTree: {theirs:.1f} entries a second, each of {pages} page. Ratio: {ours / theirs:.2f}")


PARTS = {"sittings": sittings, "transcripts": transcripts, "rate": rate}


def run_on(commit, parts):
    """This benchmark, on the code of another commit."""
    with tempfile.TemporaryDirectory() as folder:
        archive, checkout = Path(folder, "code.tar"), Path(folder, "code")
        subprocess.run(["git", "archive", "--output", archive, commit], cwd=ROOT, check=True)
        shutil.unpack_archive(archive, checkout)
        for name in ("entry.py", "visitor.py"):
            shutil.copy(Path(__file__).with_name(name), checkout / "tests/benchmarks")
        print(f"At {commit}:", flush=True)
        command, own = [sys.executable, "-m", __spec__.name, *parts], {"PYTHONPATH": str(checkout)}
        subprocess.run(command, cwd=checkout, env=os.environ | own, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--against", metavar="COMMIT")
    options = parser.parse_args()
    with scratch_site() as folder, Web(folder / "web.log") as web:
        for name in options.parts or PARTS:
            PARTS[name](folder, web)
        assert "ERROR" not in web.output(), web.output()
    if options.against:
        run_on(options.against, options.parts)


if __name__ == "__main__":
    main()
