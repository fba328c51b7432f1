"""Runs heavy work in a process of its own, so that the server's chats never wait for it."""

import atexit
import gc
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.db import connection


def can_be_used() -> bool:
    """No other process could see the rows of an open transaction."""
    return not connection.in_atomic_block


def run(module: str, **job: Any) -> subprocess.CompletedProcess[bytes]:
    """Runs `module` as a program, which gets the `job` from `receive_job`."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    site = {
        "DJANGO_SETTINGS_MODULE": "evalsite.settings",
        "EVALSITE_HOME": str(settings.EVALSITE_HOME),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
    }
    return subprocess.run(
        [sys.executable, "-P", "-m", module],
        input=json.dumps({"database": str(connection.settings_dict["NAME"]), **job}).encode(),
        env=os.environ | threads | site,
        capture_output=True,
    )


def collect_garbage_rarely(*, is_one_job: bool) -> None:
    """By Python's own rule, looking for garbage takes a quarter of a busy server's time.

    Most of what one job makes lives to its end, so such a process looks more rarely still.
    """
    gc.set_threshold(200_000 if is_one_job else 30_000)
    atexit.register(gc.freeze)  # A last search, as the process ends, would be wasted.


def receive_job() -> dict[str, Any]:
    """Also sets Django up, on the database of the process that sent the job."""
    collect_garbage_rarely(is_one_job=True)
    job = json.load(sys.stdin)
    settings.DATABASES["default"]["NAME"] = job["database"]
    django.setup()
    return job


def describe_failure(done: subprocess.CompletedProcess[bytes]) -> str:
    return (
        f"ended with the status {done.returncode}. {done.stderr.decode(errors='replace')[-2000:]}"
    )
