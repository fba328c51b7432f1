"""Keeps each study's latest reports, and has one rebuilt when the study has changed."""

import contextlib
import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from chatbots.errors import UserError
from chatbots.version import VERSION
from evalsite.console.reports import report_process
from evalsite.console.reports.report_fingerprint import fingerprint
from evalsite.console.reports.report_process import DOWNLOAD, PROGRESS, RESULT
from surveys.models import Study
from surveys.studies.kept_reports import reports_folder

POLL_SECONDS = 0.2
# A running study changes all the time, so for this long a page's links lead to what it showed.
SNAPSHOT_SECONDS = 600


@dataclass(frozen=True)
class KeptReport:
    study: Study
    origin: str | None
    rating: str | None
    is_masked: bool  # Its reader may see no platform id or key, which a figure would keep.
    asked: float  # When the researcher asked for it. Any build that began later will do.

    @property
    def choices(self) -> dict[str, Any]:
        return {"origin": self.origin, "rating": self.rating, "is_masked": self.is_masked}

    @cached_property
    def folder(self) -> Path:
        key = json.dumps([VERSION, self.study.created_at.isoformat(), self.choices])
        return reports_folder(self.study) / hashlib.sha256(key.encode()).hexdigest()[:16]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.study)

    def ready(self) -> dict[str, Any] | None:
        """The report's summary, or None while it is being built."""
        if (result := self._usable()) is None:
            locks = self.folder.parents[1]
            locks.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = locks / f"{self.study.pk}-{self.folder.name}.lock"
            report_process.start_unless_running(lock, self._build)
            result = self._usable()
        if result and "error" in result:
            raise UserError(result["error"])
        return result

    def wait(self) -> dict[str, Any]:
        while (result := self.ready()) is None:
            time.sleep(POLL_SECONDS)
        return result

    def progress(self) -> str:
        for path in self.folder.glob(f"building-*/{PROGRESS}"):
            with contextlib.suppress(OSError):
                return path.read_text("utf-8") or "Working"
        return "Starting"

    def _usable(self) -> dict[str, Any] | None:
        try:
            result = json.loads((self.folder / RESULT).read_bytes())
        except (OSError, ValueError):
            return None
        if self.asked <= result["started"] and time.time() < result["ended"] + SNAPSHOT_SECONDS:
            return result
        return result if "error" not in result and result["of"] == self.fingerprint else None

    def _build(self) -> None:
        if self._usable() is not None:  # Another build has ended since we looked.
            return
        for stale in self.folder.glob("building-*"):
            shutil.rmtree(stale, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        # An erasure removes this folder too, so a build from before it can never be kept.
        scratch = Path(tempfile.mkdtemp(prefix="building-", dir=self.folder))
        (scratch / PROGRESS).write_text("Waiting for another report to finish", "utf-8")
        with (
            FileLock(self.folder.parents[1] / "building.lock"),
            contextlib.suppress(FileNotFoundError),
        ):
            (scratch / PROGRESS).write_text("Starting", "utf-8")
            known = {"started": time.time(), "of": fingerprint(self.study)}
            job = {"study": self.study.pk, **self.choices}
            result = report_process.run(scratch, **job) | known | {"ended": time.time()}
            report_process.keep(scratch, result)
        shutil.rmtree(scratch, ignore_errors=True)


@contextlib.contextmanager
def built_export(study: Study, format_name: str) -> Iterator[tuple[Path, str, str]]:
    """The export's file, its name and its content type. The file goes when the block ends."""
    reports_folder(study).mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=reports_folder(study), ignore_cleanup_errors=True) as name:
        result = report_process.run(Path(name), study=study.pk, format=format_name)
        if "error" in result:
            raise UserError(result["error"])
        yield Path(name) / DOWNLOAD, result["filename"], result["content_type"]
