"""The processor time of the console's pages and of the commands, on five large studies.

python -m tests.benchmarks.features [--times N]

Each study is rehearsed with echo bots, and its sittings are then copied with other words and
ratings. By default that gives 3,000 sittings with 6,000 chats (assistant), 2,000 transcripts with
6,000 ratings (agent), 3,000 pairs (arena), 5,000 people (effect) and 6,000 chats (best).
"""

import argparse
import io
import os
import subprocess
import sys
import time
import tomllib

import tomli_w

from chatbots.personas import builtin_personas
from tests.benchmarks.report_load import MEASURE
from tests.benchmarks.scratch_site import scratch_site
from tests.support.processes import EVALSITE

WORKERS = {"assistant": 12, "agent": 6, "arena": 4, "effect": 20, "best": 24}
PAGES = ["", "dialogues/", "dialogues/?q=my+dog", "recruiting/", "review/", "ledger/"]
COMMANDS = [
    "plan --difference 0.3",
    "study status assistant",
    *(f"report {name} --out {name}" for name in WORKERS),
    *(f"export assistant --format {kind} --out {kind}" for kind in ("jsonl", "csv", "parlai")),
    *(f"export agent --format {kind} --out agent.{kind}" for kind in ("csv", "preferences")),
    "recruit review assistant",
    "recruit pay assistant --yes",
    "recruit lists assistant",
    "recruit settle assistant --batch 1 --paid",
    "backup backup.zip",
]


def study_text(name, times):
    from surveys.study_file.reading import preset_text

    keys = tomllib.loads(preset_text("assistant" if name == "best" else name)) | {"name": name}
    if count := {"assistant": 4, "arena": 6, "best": 8}.get(name):
        keys |= {"bots": {f"bot{n}": {"kind": "echo"} for n in range(count)}, "personas": "none"}
        keys["chat"] |= {"min_turns": 4, "max_turns": 4, "stream": False}
    if name == "best":
        keys |= {"dialogues_per_sitting": 1, "analysis": {"primary": "helpfulness"}}
        keys["stopping"] = {"goal": "best", "smallest_difference": 0.05, "looks": 2}
    quota = 3 * times if name == "best" else 10 * times
    return tomli_w.dumps(keys if name == "agent" else keys | {"dialogues_per_bot": quota})


def build(name, times):
    from django.core.management import call_command

    from tests.support.growth import multiply
    from tests.support.studies import make_study

    study = make_study(study_text(name, times))
    call_command("rehearse", name, "--workers", WORKERS[name], stdout=io.StringIO())
    multiply(study, times, [w for facts in builtin_personas() for w in " ".join(facts).split()])
    return study


def time_here(label, work, *arguments):
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    started = time.process_time()
    with CaptureQueriesContext(connection) as queries:
        result = work(*arguments)
    print(f"{time.process_time() - started:6.2f} s {len(queries):5} queries  {label}", flush=True)
    return result


def time_command(command, folder, **variables):
    before, arguments = os.times(), [sys.executable, "-c", MEASURE, *EVALSITE, *command.split()]
    peak = float(subprocess.check_output(arguments, cwd=folder, env=os.environ | variables))
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"{seconds:6.2f} s {peak:5.0f} MB       {command}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=250, help="how many copies of each sitting")
    times = parser.parse_args().times
    with scratch_site() as folder:
        from django.conf import settings

        from analysis.results.looks import take_due_looks
        from tests.support.console import Console

        settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "testserver"]
        studies = {name: build(name, times) for name in WORKERS}
        time_here("both looks at best", take_due_looks, studies["best"], "simulated")
        for name in studies:
            console = Console(name)
            for page in PAGES:
                assert time_here(f"{name}/{page}", console.get, page).status_code == 200
        for command in COMMANDS:
            time_command(command, folder)
        time_command(
            f"erase agent {studies['agent'].participations.last().rater} --yes --unpaid", folder
        )
        time_command("restore backup.zip", folder, EVALSITE_HOME=str(folder / "restored"))


if __name__ == "__main__":
    main()
