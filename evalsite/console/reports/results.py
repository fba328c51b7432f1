"""The report and the exports. Another process builds them, and these views only hand them on."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from analysis.export_formats import DESCRIPTIONS
from chatbots.self_assessment.availability import unavailable_reason
from evalsite.console.pages import attachment, chosen_origin, is_htmx, render_study, study_view
from evalsite.console.reports.report_jobs import KeptReport, built_export
from evalsite.console.reports.report_process import DOWNLOAD, PAGE
from surveys.models import Answer, Study, Trial

# The report is one file with its styles and figures inside it. It still runs no script.
REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
CHUNK_BYTES = 1 << 20  # A larger download is sent in pieces of this size.


@require_GET
@study_view
def report_page(request: HttpRequest, study: Study) -> HttpResponse:
    origin = chosen_origin(request, study)
    obstacles = {"sound-pairs": _why_no_sound_pairs(study)}
    if not any(question.type in ("vote", "rewrite") for question in study.protocol.questions):
        obstacles["preferences"] = "This study has no question of the type vote or rewrite."
    context = {
        "origin": origin,
        "has_ratings": Trial.objects.of(study, origin).rated().exists(),
        "formats": [(kind, text, obstacles.get(kind)) for kind, text in DESCRIPTIONS.items()],
    }
    return render_study(request, study, "console/report.html", context, tab="report")


def _why_no_sound_pairs(study: Study) -> str | None:
    labels = Answer.objects.filter(participation__study=study, question="answer_helped")
    return None if study.protocol.has_wizard or labels.exists() else unavailable_reason()


def _kept(request: HttpRequest, study: Study) -> KeptReport:
    now = time.time()
    try:
        asked = min(now, float(request.GET.get("asked", now)))
    except ValueError:
        asked = now
    origin, rating = (request.GET.get(name) or None for name in ("origin", "rating"))
    return KeptReport(study, origin, rating, not request.user.is_staff, asked)


@require_GET
@study_view
def report_summary(request: HttpRequest, study: Study) -> HttpResponse:
    """The page asks again until the report is built. Any other caller waits for it."""
    kept = _kept(request, study)
    context: dict[str, Any] = {"study": study}
    if (report := kept.ready() if is_htmx(request) else kept.wait()) is None:
        progress = f"{kept.progress()}… ({time.time() - kept.asked:.0f} s so far)"
        context |= {"asked": repr(kept.asked), "progress": progress}
        return render(request, "console/_report_progress.html", context)
    context |= {"report": report, "asked": repr(report["started"])}
    if report["of"] != kept.fingerprint:
        context["as_of"] = datetime.fromtimestamp(report["started"], UTC)
    return render(request, "console/_report.html", context)


@require_GET
@study_view
def full_report(request: HttpRequest, study: Study) -> HttpResponse:
    kept = _kept(request, study)
    kept.wait()
    page = (kept.folder / PAGE).read_bytes()
    return HttpResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})


@require_GET
@study_view
def download_report(request: HttpRequest, study: Study) -> HttpResponse:
    kept = _kept(request, study)
    report = kept.wait()
    content = (kept.folder / DOWNLOAD).read_bytes()  # Whole, so that it can be masked for a viewer.
    return attachment(report["filename"], report["content_type"], content)


@require_GET
@study_view
def download_export(request: HttpRequest, study: Study, kind: str) -> HttpResponse:
    if kind not in DESCRIPTIONS:
        raise Http404
    with built_export(study, kind) as file:
        return download(*file)


def download(path: Path, filename: str, content_type: str) -> Any:
    if path.stat().st_size <= CHUNK_BYTES:
        return attachment(filename, content_type, path.read_bytes())
    return FileResponse(
        path.open("rb"), as_attachment=True, filename=filename, content_type=content_type
    )
