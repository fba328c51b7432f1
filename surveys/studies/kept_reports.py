"""Where the console keeps finished reports and uploaded files. Deleting them loses only time."""

import shutil
from pathlib import Path

from django.conf import settings

from surveys.models import Study


def reports_folder(study: Study) -> Path:
    return settings.EVALSITE_HOME / "reports" / str(study.pk)


def forget_reports(study: Study) -> None:
    """They quote what raters wrote, so an erasure has to reach them."""
    shutil.rmtree(reports_folder(study), ignore_errors=True)


def uploads_folder() -> Path:
    return Path(settings.EVALSITE_HOME) / "uploads"


def kept_uploads() -> list[Path]:
    return [files.parent for files in uploads_folder().glob("*/files")]


def forget_uploads() -> None:
    """Any of them may quote a person, in a form that no search for their words would find."""
    for folder in kept_uploads():
        shutil.rmtree(folder, ignore_errors=True)
