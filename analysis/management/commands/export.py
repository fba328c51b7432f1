from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis.export_formats import DESCRIPTIONS
from analysis.exports import FORMATS, write_export
from analysis.exports.records import Records
from analysis.readers.database import named_study
from analysis.records import ORIGINS, SIMULATED_NOTICE
from chatbots.management import base
from chatbots.progress import STDERR
from chatbots.words import plural


class Command(base.Command):
    help = "Write a study's raw data. Workers appear under pseudonyms."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study")
        formats = "; ".join(f"{name}: {text}" for name, text in DESCRIPTIONS.items())
        parser.add_argument(
            "--format", type=str.lower, choices=FORMATS, default="jsonl", help=formats
        )
        parser.add_argument("--out", type=Path, required=True, help="a file; for csv, a folder")
        parser.add_argument("--origin", type=str.lower, choices=ORIGINS, help="default: all")
        parser.add_argument(
            "--platform-ids",
            action="store_true",
            help="add the marketplace's ids of workers to jsonl and csv; they are personal data",
        )

    def handle(self, study: str, out: Path, **options: Any) -> None:
        stored = named_study(study)
        records = Records(stored, options["origin"], platform_ids=options["platform_ids"])
        with STDERR.status("Exporting"):
            paths = write_export(records, options["format"], Path(out))
        if records.has_simulated:
            self.stdout.write(f"Some rows have the origin 'simulated'. {SIMULATED_NOTICE}")
        for remark in records.remarks:
            self.stdout.write(remark)
        dialogues = plural(records.size, "dialogue")
        self.stdout.write(f"Wrote {', '.join(map(str, paths))} from {dialogues}.")
