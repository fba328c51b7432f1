from argparse import ArgumentParser
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from django.template.loader import render_to_string
from rich.console import Console
from rich.table import Table

from chatbots.errors import UserError
from chatbots.files.saving import write_whole
from chatbots.management.base import Command as BaseCommand
from chatbots.transcripts import TranscriptFile
from surveys.chat.bot_checks import check_bots, check_study_bots
from surveys.chat.breaker import reset_all
from surveys.chat.probes import explain_pause
from surveys.database import describe_database, prepare_database
from surveys.marketplaces.prolific.rules import check_warnings
from surveys.models import Study
from surveys.payments.model_budget import explain_model_budget
from surveys.recruiting.offer import advice_on_places, advice_on_status
from surveys.sitting.looks import describe_stopping
from surveys.studies import clone_study, get_study, save_study, set_status
from surveys.studies.materials import design_hash, kept_transcripts, stored_file
from surveys.studies.preregistration import preregistration
from surveys.studies.progress import origins_of, progress
from surveys.study_file.consent import consent_advice
from surveys.study_file.language import ENGLISH, language_code
from surveys.study_file.placeholders import placeholder_faults
from surveys.study_file.protocol import Protocol
from surveys.study_file.reading import (
    StudyFile,
    StudyFileError,
    preset_names,
    read_study_file,
    write_preset,
)
from surveys.study_file.wording import wording_table

STATUS_AFTER = {"pause": "paused", "resume": "open", "close": "closed"}


class Command(BaseCommand):
    help = "Write, check, create and run studies."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        new = actions.add_parser("new", help="Write a commented study file to edit.")
        new.add_argument("path", type=Path)
        new.add_argument("--preset", default="paper", choices=preset_names())
        check = actions.add_parser("check", help="Check a file or a study, and ping its bots.")
        check.add_argument("source", metavar="PATH_OR_STUDY")
        create = actions.add_parser("create", help="Create a study from a preset or a file.")
        create.add_argument("source", metavar="PRESET_OR_FILE")
        create.add_argument("--name", help="Use this name instead of the file's.")
        create.add_argument("--replace", action="store_true", help="Update a study of that name.")
        clone = actions.add_parser("clone", help="Copy a study, without its dialogues.")
        clone.add_argument("study")
        clone.add_argument("name")
        register = actions.add_parser(
            "preregister", help="Write the design and analysis plan, for OSF or AsPredicted."
        )
        register.add_argument("study")
        register.add_argument(
            "--out", type=Path, help="A .md or .html file. Default: STUDY-preregistration.md."
        )
        wording = actions.add_parser("wording", help="Print every text that a study can reword.")
        wording.add_argument("language", nargs="?", default=ENGLISH, type=language_code)
        actions.add_parser("list", help="List the studies.")
        for action, purpose in (
            ("status", "Show each bot's progress."),
            ("pause", "Let no new workers in for now."),
            ("resume", "Let workers in again."),
            ("close", "Let no new workers in, for good."),
        ):
            actions.add_parser(action, help=purpose).add_argument("study")
        actions.choices["resume"].add_argument(
            "--force", action="store_true", help="Do not wait for a failing bot to recover."
        )

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        self.console = Console(file=self.stdout._out, markup=False, highlight=False, emoji=False)
        if action == "new":
            write_preset(options["preset"], options["path"])
            self.stdout.write(f"Wrote {options['path']}. Edit it, then run `study check` on it.")
            return
        if action == "wording":
            self.stdout.write(wording_table(options["language"]))
            return
        if action == "check":
            self._check(options["source"])
            return
        prepare_database()
        if action == "create":
            kept = partial(_in_place_of_lost_file, Path(options["source"]).parent)
            file = read_study_file(options["source"], name=options["name"], kept_transcripts=kept)
            saved = save_study(file, replace=options["replace"])
            self._say_ready(saved.study, *file.account, *saved.notes, *file.warnings())
        elif action == "clone":
            self._say_ready(clone_study(get_study(options["study"]), options["name"]))
        elif action == "preregister":
            self._preregister(get_study(options["study"]), options["out"])
        elif action == "list":
            self._list()
        elif action == "status":
            self._status(get_study(options["study"]))
        else:
            study = set_status(get_study(options["study"]), STATUS_AFTER[action])
            if options.get("force"):
                reset_all(study, "a command")
            self._say_status(study)

    def _preregister(self, study: Study, out: Path | None) -> None:
        path, page = out or Path(f"{study.name}-preregistration.md"), preregistration(study)
        if path.exists():  # It may hold what the authors have filled in.
            raise UserError(f"{path} exists already. Choose another --out, or remove it first.")
        if path.suffix.lower() in (".html", ".htm"):
            page = render_to_string(
                "surveys/preregistration.html",
                {"title": f"Preregistration of {study.name}", "text": page},
            )
        write_whole(path, page)
        self.stdout.write(f"Wrote {path}. The design's hash is {design_hash(study)}.")
        if not study.protocol.analysis.primary:
            self.stdout.write("The study names no `primary` question under [analysis]. Add one.")
        self.stdout.write(
            "Add your hypothesis and grounds for exclusion. The page ends with the study file, "
            "which holds any prompts and right answers, so keep it from workers for now."
        )

    def _say_status(self, study: Study) -> None:
        self.stdout.write(f"{study.name} is {study.shown_status}.")
        for line in (*explain_pause(study), *explain_model_budget(study), *advice_on_status(study)):
            self.stdout.write(line)
        if study.is_held_by_bot:
            self.stdout.write(f"To go on without waiting, run `study resume {study.name} --force`.")

    def _say_ready(self, study: Study, *notes: str) -> None:
        self.stdout.write(f"The study {study.name} is ready, in {describe_database()}.")
        for note in notes:
            self.stdout.write(note)
        if study.status == Study.Status.OPEN:
            self.stdout.write(
                f"Try it with `rehearse {study.name} --workers 6`, or in the console."
            )

    def _check(self, source: str) -> None:
        subject = _file_or_study(source)
        protocol = subject.protocol
        if isinstance(subject, StudyFile) and (faults := list(placeholder_faults(protocol))):
            self.stdout.write("\n".join(subject.account))
            raise StudyFileError(*faults)
        size = f"; dialogues: {sum(map(protocol.quota, protocol.bots))}" * (not protocol.follows)
        self.stdout.write(
            f"{protocol.name}: the settings are valid. Arms: {len(protocol.bots)}; questions: "
            f"{len(protocol.questions)}{size}."
        )
        file = subject if isinstance(subject, StudyFile) else stored_file(subject)
        for line in (*file.account, *file.warnings(), *placeholder_faults(protocol)):
            self.stdout.write(line)
        for advice in consent_advice(protocol):
            self.stdout.write(advice)
        for warning in check_warnings(protocol):
            self.stdout.write(f"If you recruit on Prolific: {warning}")
        failed, cut = [], []
        if isinstance(subject, StudyFile):
            checks = check_bots(protocol, file.runnable, file.personas, file.tasks)
        else:
            checks = check_study_bots(subject)
        for check in checks:
            outcome = f"FAILED. {check.fault}" if check.fault else repr(check.reply)
            timing = "" if check.fault else f" ({check.seconds:.1f} s)"
            self.stdout.write(f"  {check.bot}: {outcome}{timing}")
            if check.fault:
                failed.append(check.bot)
            if check.cut_off:
                self.stdout.write(f"    {check.cut_off}")
                cut.append(check.bot)
        if failed:
            raise UserError(f"These bots did not reply: {', '.join(failed)}.")
        if cut:
            raise UserError(f"These bots' replies were cut off: {', '.join(cut)}.")

    def _list(self) -> None:
        self.stdout.write(f"Database: {describe_database()}")
        table = Table("Study", "Status", "Origin", "Done", "Quota", box=None)
        for study in Study.objects.order_by("name"):
            for origin in origins_of(study) or ["none yet"]:
                arms = progress(study, origin)
                done, quota = sum(arm.done for arm in arms), sum(arm.quota for arm in arms)
                table.add_row(study.name, study.shown_status, origin, str(done), str(quota))
        self.console.print(table if table.rows else "No studies yet. Try `study create paper`.")

    def _status(self, study: Study) -> None:
        self.stdout.write(f"{study.name} is {study.shown_status}. Database: {describe_database()}")
        pauses = [*explain_pause(study), *explain_model_budget(study)]
        for line in filter(None, [*pauses, advice_on_places(study)]):
            self.stdout.write(line)
        origins = origins_of(study)
        if not origins:
            self.stdout.write("Nobody has entered yet. Try `rehearse`, or `recruit post`.")
        for origin in origins:
            headings = ("Quota", "Done", "Active", "Dropped", "Excluded", "Fallbacks")
            table = Table(f"Bot ({origin})", *headings, box=None, padding=(0, 1, 0, 0))
            for arm in progress(study, origin):
                table.add_row(*map(str, astuple(arm)))
            self.console.print(table)
            if stopping := describe_stopping(study, origin):
                self.stdout.write(stopping)


def _in_place_of_lost_file(folder: Path, protocol: Protocol) -> TranscriptFile | None:
    """The study of that name has its own copy of the transcripts."""
    if protocol.transcripts == "builtin" or (folder / str(protocol.transcripts)).exists():
        return None
    study = Study.objects.filter(name=protocol.name).first()
    return kept_transcripts(study, protocol) if study else None


def _file_or_study(source: str) -> StudyFile | Study:
    if Path(source).is_file() or Path(source).suffix:
        return read_study_file(source)
    prepare_database()
    if source in preset_names() and not Study.objects.filter(name=source).exists():
        return read_study_file(source)
    return get_study(source)
