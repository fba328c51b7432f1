"""The page about the site's health, and a backup to take home."""

import tempfile
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from chatbots.version import VERSION
from evalsite.backup.archive import dated_name, write_backup
from evalsite.console.hosting.checks import check_site
from evalsite.console.reports.results import download


@require_GET
def site_page(request: HttpRequest) -> HttpResponse:
    context = {"section": "site", "checks": check_site(), "version": VERSION}
    return render(request, "console/site.html", context)


@require_POST
def download_backup(request: HttpRequest) -> HttpResponse:
    with tempfile.TemporaryDirectory(dir=settings.EVALSITE_HOME, prefix=".backup-") as scratch:
        path = Path(scratch, dated_name())
        write_backup(path)
        return download(path, path.name, "application/zip")
