"""Reports and exports as one file each, for a browser to save."""

import zipfile
from pathlib import Path
from typing import IO, TYPE_CHECKING

from analysis.exports import FORMATS
from analysis.exports.files import spooled
from analysis.exports.records import Records

if TYPE_CHECKING:
    from analysis.report.build import Report

CONTENT_TYPES = {".jsonl": "application/jsonl", ".csv": "text/csv; charset=utf-8"}
ZIP = "application/zip"


def zip_report(report: "Report", out: Path) -> tuple[str, str]:
    """Gives the file's name and its content type."""
    stem = f"{report.data.study.name}-{report.origin}-report"
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in report.files():
            archive.writestr(f"{stem}/{name}", content)
    return f"{stem}.zip", ZIP


def write_download(source: Records, format_name: str, out: IO[bytes]) -> tuple[str, str]:
    """Gives the file's name and its content type. A format that is a folder is zipped."""
    export = FORMATS[format_name]
    with spooled(export.pieces(source)) as files:
        if export.suffix:
            files[0].copy_to(out)
            return files[0].name, CONTENT_TYPES[export.suffix]
        stem = f"{source.study.name}-{format_name}"
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                with archive.open(f"{stem}/{file.name}", "w", force_zip64=True) as member:
                    file.copy_to(member)
    return f"{stem}.zip", ZIP
