"""How long commands on a study of many transcripts take, and how long other writers wait for them.

python -m tests.benchmarks.large_study [--transcripts N]
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import time

import tomli_w

from tests.benchmarks.scratch_site import scratch_site
from tests.benchmarks.search import MESSAGES, SENTENCE
from tests.support.processes import EVALSITE

COMMANDS = [
    "study create first.toml",
    "study clone large copy",
    "study create second.toml --replace",
    "erase large person7 --yes",
    "study create first.toml --replace",
]


def write_files(folder, count):
    rng, words = random.Random(0), SENTENCE.split()
    with (folder / "log.jsonl").open("w") as log:
        for n in range(count):
            messages = [
                {
                    "role": ("user", "assistant")[at % 2],
                    "content": " ".join(rng.choices(words, k=20)),
                }
                for at in range(MESSAGES)
            ]
            chat = {"id": f"t{n}", "model": f"bot{n % 4}", "user_id": f"person{n}"}
            print(json.dumps(chat | {"messages": messages}), file=log)
    for title in ("first", "second"):
        keys = {"name": "large", "title": title, "transcripts": "log.jsonl"}
        question = {"name": "good", "type": "scale", "text": "Was it good?"}
        (folder / f"{title}.toml").write_text(tomli_w.dumps(keys | {"questions": [question]}))


def time_command(command, folder):
    writer = sqlite3.connect(folder / "home" / "evalsite.sqlite3", timeout=60, isolation_level=None)
    before, longest = sum(os.times()[2:4]), 0
    with subprocess.Popen(
        [*EVALSITE, *command.split()], cwd=folder, stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            asked = time.perf_counter()
            writer.executescript("BEGIN IMMEDIATE; COMMIT")
            longest = max(longest, time.perf_counter() - asked)
            time.sleep(0.02)
    assert run.returncode == 0
    seconds = sum(os.times()[2:4]) - before
    print(f"{seconds:5.1f} s of CPU, and a writer waited {longest:4.1f} s: {command}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", type=int, default=20_000)
    count = parser.parse_args().transcripts
    with scratch_site() as folder:
        write_files(folder, count)
        for command in COMMANDS:
            time_command(command, folder)
