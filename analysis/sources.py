"""Finding what a user means by SOURCE: a file, a folder or a study, or several of them."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import django
from django.apps import apps

from analysis.dataset import Dataset
from analysis.readers.combining import combine
from analysis.readers.files import read_path, refuse_columns
from analysis.readers.judge_scores import JudgeScores, with_judge
from analysis.readers.measures import Measures, read_people, with_measures
from analysis.readers.registry import READERS
from analysis.readers.vote_texts import with_texts
from chatbots.errors import UserError
from chatbots.readers.account import Reading, Taken, bots_taken
from chatbots.readers.columns import Columns
from chatbots.readers.cures import Naming, as_flag
from chatbots.readers.files import decode_all
from chatbots.readers.registry import EXPORT
from chatbots.tables import column_key
from chatbots.words import plural, some_of

STUDY_NAME = re.compile(r"[\w-]+")

Source = str | Path


def read_source(source: Source, given: Columns | None = None) -> Dataset:
    """A study wins over a folder of the same name, which `./NAME` still reaches."""
    path = Path(source).expanduser()
    could_be_study = isinstance(source, str) and STUDY_NAME.fullmatch(source)
    if path.is_file() or (path.is_dir() and not could_be_study):
        return read_path(path, given)
    if not could_be_study:
        raise UserError(f"There is no file or folder {source}. Check the path.")

    if not apps.ready:  # In a notebook.
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
        django.setup()
    from analysis.readers.database import named_study, read_study, study_exists

    if path.is_dir() and not study_exists(str(source)):
        return read_path(path, given)
    refuse_columns(source, given or Columns())
    return read_study(named_study(str(source)))


def read_sources(
    sources: Sequence[Source],
    given: Columns,
    judge: JudgeScores | None = None,
    texts: Source | None = None,
    measures: Measures | None = None,
) -> Dataset:
    """One source as it is, or several as one dataset, with any texts and judge's scores."""
    if measures:
        if sources[1:] or texts or (judge and (judge.file or judge.columns)) or given.ratings:
            raise UserError("A measure takes one source, without ratings, texts or a judge.")
        return _read_measures(sources[0], given, measures)
    sources, judge = _apart_from_judge(list(sources), judge or JudgeScores({}))
    if len(sources) > 1 and (judge.file or texts):
        raise UserError("A file of a judge's answers or of texts goes with one source. Name one.")
    if len({Path(source).expanduser().resolve() for source in sources}) < len(sources):
        raise UserError("A source is named twice, so its ratings would count twice. Name it once.")
    has_judge = bool(judge.file or judge.columns)
    given = replace(
        given,
        set_aside=() if judge.file else judge.headings,
        keep_unrated=has_judge,
        among_others=len(sources) > 1,
    )
    datasets = [read_source(source, given) for source in sources]
    if given.among_others:
        _check_named_columns(datasets, given)
    if texts:
        datasets = [with_texts(datasets[0], Path(texts).expanduser(), given)]
    if has_judge:
        datasets = [with_judge(dataset, judge, given) for dataset in datasets]
    if not given.among_others:
        return datasets[0]
    uses = Counter(dataset.study.name for dataset in datasets)
    named = {}
    for source, dataset in zip(sources, datasets, strict=True):
        name = dataset.study.name if uses[dataset.study.name] == 1 else str(source)
        readings = readings_of(dataset)
        if len(readings) == 1:
            readings = [replace(readings[0], name=name)]
        named[name] = replace(dataset, readings=readings)
    return combine(named)


def _read_measures(source: Source, given: Columns, wanted: Measures) -> Dataset:
    path = Path(source).expanduser()
    if path.is_file() or (path.is_dir() and not STUDY_NAME.fullmatch(str(source))):
        files, _ = decode_all(path, READERS, given)
        if files[0].layout != EXPORT:
            return read_people(path, files, given, wanted)
    return with_measures(read_source(source, given), wanted)


def _apart_from_judge(
    sources: list[Source], judge: JudgeScores
) -> tuple[list[Source], JudgeScores]:
    """Of two sources, one that holds only the judge's columns is the judge's file."""
    if len(sources) == 2 and judge.columns and not judge.file:
        for source, other in (sources, sources[::-1]):
            if (path := Path(other).expanduser()).is_file() and judge.is_all_of(path):
                return [source], replace(judge, file=path)
    return sources, judge


def _check_named_columns(datasets: Sequence[Dataset], given: Columns) -> None:
    """Each source may lack a column that was named, but one of them must have it."""
    readings: list[Reading] = [reading for dataset in datasets for reading in dataset.readings]
    headings = list(dict.fromkeys(heading for each in readings for heading in each.headings))
    texts = [c.text for each in readings if each.table for c in each.table.columns]
    keys = list(map(column_key, (*headings, *texts)))
    for name in given.named:
        # A part of a heading is enough, since the flags divide headings at their commas.
        if not any(all(column_key(part) in key for part in name.split("*")) for key in keys):
            columns = f" Their columns are {some_of(headings, 40)}." if headings else ""
            raise UserError(f"None of the sources has a column {name!r}.{columns}")


def _reading_of_study(dataset: Dataset) -> Reading:
    study = dataset.study
    questions = Taken("questions", (), some_of(question.name for question in study.questions))
    size = plural(len(dataset.dialogues), "dialogue")
    return Reading(study.name, "a study", size, [bots_taken((), study.bots), questions])


def readings_of(dataset: Dataset) -> list[Reading]:
    return dataset.readings or [_reading_of_study(dataset)]


def account_of(dataset: Dataset, with_notes: bool = False, name_of: Naming = as_flag) -> list[str]:
    """What was read, as lines for a terminal."""
    lines = [line for reading in readings_of(dataset) for line in reading.lines(name_of)]
    return lines + [f"Note: {note}" for note in dataset.notes if with_notes]
