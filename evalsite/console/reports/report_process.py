"""Builds one report or export in a process of its own, so that the server's chats never wait."""

import json
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.db import connection
from filelock import FileLock, Timeout

from chatbots.errors import UserError
from evalsite import other_process

if TYPE_CHECKING:
    from analysis.report.build import Report

logger = logging.getLogger(__name__)

PAGE, DOWNLOAD, PROGRESS, RESULT = "report.html", "download", "progress.txt", "result.json"
SUMMARY_TABLES = ("table3", "table4")
FAILED = "That could not be built. Try again; if it fails again, the server's log says why."


def run(folder: Path, **job: Any) -> dict[str, Any]:
    """Fills `folder`, and gives what was built or an `error`. It returns when the work is done."""
    if not other_process.can_be_used():
        return _work(folder, job)
    done = other_process.run(__name__, folder=str(folder), **job)
    try:
        return json.loads((folder / RESULT).read_bytes())
    except (OSError, ValueError):
        logger.error("A report's process %s", other_process.describe_failure(done))
        return {"error": FAILED}


def start_unless_running(lock: Path, build: Callable[[], None]) -> None:
    """The lock is a file, so that several server processes never build the same report."""
    own = FileLock(lock, thread_local=False)

    def work() -> None:
        try:
            build()
        finally:
            own.release()
            if other_process.can_be_used():
                connection.close()

    with suppress(Timeout):
        own.acquire(blocking=False)
        if other_process.can_be_used():
            threading.Thread(target=work, name="report", daemon=True).start()
        else:
            work()


def keep(scratch: Path, result: dict[str, Any]) -> None:
    """Moves a build up to its parent folder. The result goes last, since it marks it as ready."""
    (scratch / RESULT).write_text(json.dumps(result), "utf-8")
    for name in (RESULT,) if "error" in result else (PAGE, DOWNLOAD, RESULT):
        (scratch / name).replace(scratch.parent / name)


def _work(folder: Path, job: dict[str, Any]) -> dict[str, Any]:
    try:
        if job.get("check"):
            from evalsite.console.files.upload_reading import check_upload

            return check_upload(Path(job["files"]), job["options"])
        return (_export if "format" in job else _report)(folder, job)
    except UserError as error:
        return {"error": str(error)}


def _export(folder: Path, job: dict[str, Any]) -> dict[str, Any]:
    from analysis.exports.downloads import write_download
    from analysis.exports.records import Records
    from surveys.models import Study

    records = Records(Study.objects.get(pk=job["study"]))
    with (folder / DOWNLOAD).open("wb") as output:
        filename, content_type = write_download(records, job["format"], output)
    return {"filename": filename, "content_type": content_type}


def _report(folder: Path, job: dict[str, Any]) -> dict[str, Any]:
    def tell(text: str) -> None:
        (folder / PROGRESS).write_text(text, "utf-8")

    tell("Reading the files" if "files" in job else "Reading the study")
    from analysis.api import build_report
    from analysis.exports.downloads import zip_report
    from analysis.readers.database import read_study
    from chatbots.progress import reporting_to
    from evalsite.console.files.upload_reading import read_upload
    from evalsite.console.masking import Mask
    from surveys.models import Study

    if "files" in job:
        dataset, choices = read_upload(Path(job["files"]), job["options"]), job["options"]["plan"]
    else:
        dataset = read_study(Study.objects.get(pk=job["study"]))
        if job["is_masked"]:
            dataset = replace((mask := Mask()).records(dataset), quote=mask)
        choices = {"origin": job["origin"], "rating": job["rating"]}
    tell("Computing the tables")
    with reporting_to(lambda text: tell(text or "Computing the tables")):
        report = build_report(dataset, **choices)
    tell("Drawing the figures")
    filename, content_type = zip_report(report, folder / DOWNLOAD)
    (folder / PAGE).write_bytes(report.html().encode(errors="replace"))
    return {"filename": filename, "content_type": content_type, **_summary(report)}


def _summary(report: "Report") -> dict[str, Any]:
    """What the Report tab shows, as JSON values."""
    from analysis.report.page import data_address

    first = report.opening
    names = SUMMARY_TABLES if report.ratings else ()
    tables = [
        report.shown[name]
        for name in ("effects", "attrition", *names, "ranking")
        if name in report.shown
    ]
    parts = ("name", "title", "header", "rows", "note", "text_columns")
    told = {"Primary question"} if first.sentences else set()
    rest = {t: [s for s in each if s not in first.sentences] for t, each in report.findings.items()}
    return {
        **{name: getattr(report, name) for name in ("rating", "ratings", "signature", "warnings")},
        **{name: getattr(first, name) for name in ("headline", "sentences", "context")},
        "figure": first.chart and {"src": data_address(first.chart), "alt": first.chart.caption},
        "tables": [{part: getattr(table, part) for part in parts} for table in tables],
        "findings": {title: each for title, each in rest.items() if each and title not in told},
    }


def main() -> None:
    job = other_process.receive_job()
    folder = Path(job["folder"])
    (folder / RESULT).write_text(json.dumps(_work(folder, job)), "utf-8")


if __name__ == "__main__":
    main()
