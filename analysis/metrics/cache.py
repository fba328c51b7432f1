"""Remembering what a model made of each dialogue. Deleting the cache loses only time."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings
from rich.progress import Progress

from chatbots.progress import STDERR, report_progress

CHUNK = 50  # Dialogues between saves, so that an interrupted run resumes.

Job = TypeVar("Job")


def evalsite_home() -> Path:
    """Where state lives, whether or not Django has been set up."""
    if settings.configured:
        return Path(settings.EVALSITE_HOME)
    return Path(os.environ.get("EVALSITE_HOME", "evalsite-data")).expanduser()


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=vars).encode()).hexdigest()[:32]


def cached_map(
    compute: Callable[[list[Job]], list[Any]], jobs: Sequence[Job], *, model: str, activity: str
) -> list[Any]:
    """`compute` for the jobs that `model` has not met yet. Results must be JSON values."""
    path = evalsite_home() / "cache" / f"{digest(model)}.jsonl"
    keys = [digest(job) for job in jobs]
    results = _read(path) if jobs else {}
    missing = {key: job for key, job in zip(keys, jobs, strict=True) if key not in results}
    # Batching changes a result's last digits, so batches must not depend on the source's order.
    pending = iter(sorted(missing))
    if len(missing) > CHUNK and not STDERR.is_terminal:  # Where no bar can be drawn.
        STDERR.print(f"{activity}: {len(missing):,} to do", markup=False)
    with Progress(console=STDERR, transient=True, disable=len(missing) <= CHUNK) as progress:
        task = progress.add_task(activity, total=len(missing))
        while chunk := list(islice(pending, CHUNK)):
            fresh = dict(zip(chunk, compute([missing[key] for key in chunk]), strict=True))
            _append(path, fresh)
            results |= fresh
            progress.advance(task, len(chunk))
            report_progress(activity, int(progress.tasks[0].completed), len(missing))
    return [results[key] for key in keys]


def _read(path: Path) -> dict[str, Any]:
    results: dict[str, Any] = {}
    with contextlib.suppress(OSError), path.open("rb") as file:
        for line in file:
            with contextlib.suppress(ValueError, TypeError):  # A line cut short by a crash.
                results |= json.loads(line)
    return results


def _append(path: Path, results: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):  # A read-only home must not stop a report.
        evalsite_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab", buffering=0) as file:
            file.write(b"\n" + json.dumps(results).encode())
