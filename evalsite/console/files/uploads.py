"""A report on uploaded files, with what was read shown for correction."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from chatbots.errors import UserError
from evalsite.console.files import upload_store
from evalsite.console.files.upload_form import MappingForm, options_from, plan_from
from evalsite.console.files.upload_store import KEPT_DAYS, Options, Upload
from evalsite.console.pages import attachment, go
from evalsite.console.reports.report_process import DOWNLOAD, PAGE
from evalsite.console.reports.results import REPORT_POLICY
from evalsite.gate import MAX_CONSOLE_BODY


@require_http_methods(["GET", "POST"])
def upload_page(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        upload = upload_store.keep_upload(request.FILES.getlist("files"))
        return go(request, reverse("console:upload", args=[upload.key]))
    context = {
        "section": "files",
        "uploads": upload_store.uploads(),
        "accepted": ",".join((*upload_store.SUFFIXES, ".gz")),
        "megabytes": MAX_CONSOLE_BODY // 1_000_000,
        "days": KEPT_DAYS,
    }
    return render(request, "console/uploads.html", context)


def _upload(key: str) -> Upload:
    if not (upload := Upload(key)).names:
        raise UserError(f"These files are gone. They are kept for {KEPT_DAYS} days; upload again.")
    return upload


@require_GET
def mapping_page(request: HttpRequest, key: str) -> HttpResponse:
    upload = _upload(key)
    reading: dict[str, Any]
    try:
        reading = upload.reading(options_from(request.GET, upload.names))
    except UserError as error:
        reading = {"error": str(error)}
    form = MappingForm(request.GET, upload.names, reading)
    context = {"section": "files", "upload": upload, "reading": reading, "form": form}
    return render(request, "console/upload.html", context)


def _options(request: HttpRequest, upload: Upload) -> Options:
    options = options_from(request.GET, upload.names)
    if "error" in (reading := upload.reading(options)):
        raise UserError(reading["error"])
    return options | {"plan": plan_from(request.GET, reading)}


@require_GET
def report_summary(request: HttpRequest, key: str) -> HttpResponse:
    upload = _upload(key)
    options = _options(request, upload)
    context: dict[str, object] = {"upload": upload, "report": upload.report(options)}
    context["progress"] = f"{upload.progress(options)}…"
    return render(request, "console/_upload_report.html", context)


def _built(request: HttpRequest, key: str, name: str) -> tuple[dict[str, Any], bytes]:
    upload = _upload(key)
    options = _options(request, upload)
    if (report := upload.report(options)) is None:
        raise UserError("The report is still being built. Reload this page in a moment.")
    return report, (upload.place_of(options) / name).read_bytes()


@require_GET
def full_report(request: HttpRequest, key: str) -> HttpResponse:
    _, page = _built(request, key, PAGE)
    return HttpResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})


@require_GET
def download_report(request: HttpRequest, key: str) -> HttpResponse:
    report, content = _built(request, key, DOWNLOAD)
    return attachment(report["filename"], report["content_type"], content)


@require_POST
def delete(request: HttpRequest, key: str) -> HttpResponse:
    Upload(key).delete()
    return go(request, reverse("console:uploads"), "The files and their reports were deleted.")


urlpatterns = [
    path("", upload_page, name="uploads"),
    path("<slug:key>/", mapping_page, name="upload"),
    path("<slug:key>/summary/", report_summary, name="upload_summary"),
    path("<slug:key>/full/", full_report, name="upload_report"),
    path("<slug:key>/download/", download_report, name="upload_download"),
    path("<slug:key>/delete/", delete, name="upload_delete"),
]
