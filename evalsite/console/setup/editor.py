"""Writing a study file in the browser, to create a study or to change one."""

import difflib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from chatbots.errors import UserError
from chatbots.transcripts import TranscriptFile
from evalsite.console.pages import go, render_study, seen_by, study_url, study_view
from surveys.chat.bot_checks import check_bots
from surveys.lib.seen import OutOfDate, Seen, fingerprint
from surveys.models import Origin, Recruitment, Study
from surveys.studies.attachments import attachments_of, unpacked
from surveys.studies.lifecycle import (
    WHOLE_FILE,
    Saved,
    file_facts,
    file_text,
    get_study,
    has_gone_live,
    needs_new_version,
    save_study,
)
from surveys.studies.materials import kept_transcripts
from surveys.study_file.placeholders import check_placeholders
from surveys.study_file.protocol import Protocol
from surveys.study_file.reading import (
    MAX_FILE_BYTES,
    StudyFile,
    StudyFileError,
    parse_study_file,
    preset_names,
    preset_text,
)

DEFAULT_PRESET = "compare"
MAX_ATTACHMENTS = 10
MAX_ATTACHED_BYTES = 50_000_000
LIMITS = {"file": MAX_FILE_BYTES, "count": MAX_ATTACHMENTS, "attached": MAX_ATTACHED_BYTES}


@require_http_methods(["GET", "POST"])
def new_study(request: HttpRequest) -> HttpResponse:
    context = {"presets": preset_names(), "limits": LIMITS, "section": "studies"}
    if request.method == "GET":
        preset = request.GET.get("preset", DEFAULT_PRESET)
        draft: dict[str, Any] = {"preset": preset, "text": preset_text(preset)}
    else:
        saved, draft = _submit(request, None)
        if saved:
            message = "The study is ready. Preview or rehearse it."
            return go(request, study_url(saved.study), message)
    return render(request, "console/new_study.html", {**context, **draft})


@require_http_methods(["GET", "POST"])
@study_view
def study_settings(request: HttpRequest, study: Study) -> HttpResponse:
    draft: dict[str, Any] = {"text": file_text(study)}
    if request.method == "POST":
        saved, draft = _submit(request, study)
        if saved:
            return go(request, study_url(saved.study, "settings"), _say_saved(saved, study))
        study = get_study(study.name)  # Someone else may just have saved another version.
    running = study.recruitments.exclude(status=Recruitment.Status.STOPPED)
    context = {
        "limits": LIMITS,
        "file_facts": file_facts(study),
        "began_from": request.POST.get("seen") or fingerprint(file_facts(study)),
        "has_gone_live": has_gone_live(study),
        "has_pilot_places": running.filter(origin=Origin.PILOT).exists(),
        "attachments": attachments_of(study),
        **draft,
    }
    if "out_of_date" in draft:
        context["difference"] = _difference(file_text(study), draft["text"])
        context["saved_now"] = fingerprint(file_facts(study))
    return render_study(request, study, "console/settings.html", context, tab="settings")


def _say_saved(saved: Saved, edited: Study) -> str:
    if saved.study.name != edited.name:
        return f"Saved as the new study {saved.study.name}. {edited.name} has not changed."
    return " ".join(["Saved.", *saved.notes])


def _difference(saved: str, typed: str) -> str:
    lines = difflib.unified_diff(saved.splitlines(), typed.splitlines(), n=0, lineterm="")
    return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))


def _submit(request: HttpRequest, study: Study | None) -> tuple[Saved | None, dict[str, Any]]:
    """The study if it was saved, and what to show in the editor if it was not."""
    text, action = request.POST.get("text", ""), request.POST.get("action")
    # The button that saves over someone else's change carries the fingerprint of that change.
    overwrite = request.POST.get("overwrite")
    try:
        if upload := request.FILES.get("file"):
            text = _read_upload(upload)
        text = text.replace("\r\n", "\n")
        with _parsed(text, request.FILES.getlist("attachments"), study) as file:
            protocol = file.protocol
            edited = study if study and study.name == protocol.name else None
            if action == "save" or overwrite:
                seen = Seen(overwrite) if overwrite else seen_by(request)
                return save_study(file, replace=edited is not None, seen=seen), {}
            starts_afresh = edited and needs_new_version(edited, file)
            if starts_afresh or not edited:
                check_placeholders(protocol)
            checks = check_bots(protocol, file.runnable, file.personas, file.tasks)
            return None, {
                "text": text,
                "valid": protocol,
                "total": None if protocol.follows else sum(map(protocol.quota, protocol.bots)),
                "account": file.account,
                "warnings": file.warnings(),
                "starts_afresh": starts_afresh,
                "checks": list(checks) if action == "check" else [],
            }
    except OutOfDate as error:
        keys = [change for change in error.changes if not change.startswith(WHOLE_FILE)]
        return None, {"text": text, "out_of_date": keys or error.changes}
    except UserError as error:
        faults = error.faults if isinstance(error, StudyFileError) else [str(error)]
        return None, {"text": text, "faults": [(each, line_of(each, text)) for each in faults]}


def _read_upload(upload: UploadedFile) -> str:
    if (upload.size or 0) > MAX_FILE_BYTES:
        raise UserError(f"{upload.name} is over {MAX_FILE_BYTES:,} bytes. Is it a study file?")
    try:
        return upload.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{upload.name} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def _parsed(text: str, uploads: list[UploadedFile], study: Study | None) -> Iterator[StudyFile]:
    """The study file, able to name no file but those uploaded with it and the study's own."""
    size = sum(each.size or 0 for each in uploads)
    if len(uploads) > MAX_ATTACHMENTS or size > MAX_ATTACHED_BYTES:
        raise UserError(
            f"Attach at most {MAX_ATTACHMENTS} files and {MAX_ATTACHED_BYTES:,} bytes in all. "
            "Larger studies can be created only from a terminal on the server."
        )
    with (
        tempfile.TemporaryDirectory() as scratch,
        unpacked(attachments_of(study) if study else {}) as supplied,
    ):
        folder = Path(scratch).resolve()
        for upload in uploads:
            place = folder / Path(upload.name or "").name
            try:
                place.write_bytes(upload.read())
            except (OSError, ValueError):
                raise UserError(f"{upload.name!r} cannot be stored. Rename the file.") from None
            supplied |= {path: place for path in supplied if Path(path).name == place.name}
        if study:
            supplied |= {name: study.weights_folder(name) for name in study.weight_hashes}

        def kept(protocol: Protocol) -> TranscriptFile | None:
            is_uploaded = Path(protocol.transcripts or "").name in {each.name for each in uploads}
            return kept_transcripts(study, protocol) if study and not is_uploaded else None

        try:
            file = parse_study_file(
                text, folder, confined=True, supplied=supplied, kept_transcripts=kept
            )
        except StudyFileError as error:
            faults = (fault.replace(f"{folder}/", "") for fault in error.faults)
            raise StudyFileError(*faults) from error
        _refuse_unused(uploads, file)
        yield file


def _refuse_unused(uploads: list[UploadedFile], file: StudyFile) -> None:
    """A second download is often called `cast (1).txt`, and would replace nothing."""
    used = {each.filename for each in file.attachments.values()}
    if file.protocol.transcripts:
        used.add(Path(file.protocol.transcripts).name)
    if unused := [each.name for each in uploads if each.name not in used]:
        named = f"It names {', '.join(sorted(used))}." if used else "It names no file."
        raise UserError(
            f"The attached file {unused[0]} would not be used, since the study file does not "
            f"name it. {named} Rename the file, or write its name in the study file."
        )


def line_of(fault: str, text: str) -> int | None:
    """Where a fault such as "questions[2].text: …" lies: its key's line, or else its table's."""
    if stated := re.search(r"not valid TOML.*\(at line (\d+)", fault):
        return int(stated[1])
    if not (named := re.match(r"([^\s:]+): ", fault)):
        return None
    wanted, table = _plain(named[1]), ""
    best: tuple[int, int | None] = 0, None  # The longest key that fits, and its line.
    repeats: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if heading := re.match(r"\s*(\[\[?)([^\]]+)\]", line):
            key = _plain(heading[2])
            if heading[1] == "[[":
                repeats[key] = repeats.get(key, 0) + 1
                key += f"[{repeats[key]}]"
            table = key + "."
        elif setting := re.match(r"\s*([^=#]+?)\s*=", line):
            key = table + _plain(setting[1])
        else:
            continue
        if re.match(rf"{re.escape(key)}($|[.\[])", wanted) and len(key) > best[0]:
            best = len(key), number
    return best[1]


def _plain(key: str) -> str:
    return key.strip().lower().replace('"', "").replace("-", "_")
