"""A judge's scores and votes that were made elsewhere, as trials beside people's."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from analysis.dataset import Dataset
from analysis.readers.files import read_cells
from analysis.readers.joining import Target, join_rows, with_unrated
from analysis.readers.mapping import votes
from analysis.readers.mapping.rating_columns import find_ratings
from analysis.readers.naming import question_called
from analysis.readers.vote_texts import vote_targets
from analysis.records import JUDGE, Answer, Question, Shown, Trial
from chatbots.errors import UserError
from chatbots.readers.account import Reading, Taken, described
from chatbots.readers.cells import is_missing
from chatbots.readers.columns import Columns, Names, split_names
from chatbots.readers.cures import Cure, OptionError
from chatbots.readers.roles import find_bot, find_pair
from chatbots.readers.table import Column, Table, name_key, spelling_key
from chatbots.tables import column_key
from chatbots.words import plural, some_of

Matches = Sequence[Sequence[Target]]  # For each row of a table, what it is about.
WHICH_IS_WHICH = Cure(
    "Say which column answers which question with {}, as QUESTION=COLUMN.", "judge_column"
)
Wanted = list[tuple[Question, list[Column]]]


@dataclass(frozen=True)
class JudgeScores:
    """Where the scores are: for each question its columns, in the source or in `file`."""

    columns: Mapping[str, tuple[str, ...]]
    file: Path | None = None

    @classmethod
    def given(
        cls, judge_column: Mapping[str, Names] | Names = None, judge_file: str | Path | None = None
    ) -> "JudgeScores":
        """From `QUESTION=COLUMN` texts, or from a mapping. Several columns are averaged."""
        if not isinstance(judge_column, Mapping):
            texts = [judge_column] if isinstance(judge_column, str) else judge_column or ()
            judge_column = {text.partition("=")[0]: text.partition("=")[2] for text in texts}
        columns = {name.strip(): split_names(each) for name, each in judge_column.items()}
        if not all(columns) or not all(columns.values()):
            raise OptionError("A judge's column lacks its question or its heading.", WHICH_IS_WHICH)
        return cls(columns, Path(judge_file).expanduser() if judge_file else None)

    @property
    def headings(self) -> tuple[str, ...]:
        return tuple(heading for each in self.columns.values() for heading in each)

    def is_all_of(self, path: Path) -> bool:
        """Whether this file holds the judge's columns, and no person's answers beside them."""
        with suppress(UserError):
            table = read_cells(path)
            own = table.named(self.headings, "judge_column")
            others = (table.get(question) for question in self.columns)
            return all(column is None or column in own for column in others)
        return False


def with_judge(dataset: Dataset, scores: JudgeScores, given: Columns) -> Dataset:
    """`dataset` was read with its unrated rows, and keeps those that the judge scored."""
    notes = list(dataset.notes)
    if any(trial.is_judge for trial in dataset.trials):
        notes.append("The scores that were named take the place of the study's own judge.")
    people = [trial for trial in dataset.trials if not trial.is_judge]
    dataset = replace(dataset, trials=people, dialogues=list(dataset.dialogues), notes=notes)
    targets = _targets(dataset)
    if scores.file:
        return _without_unrated(_from_file(dataset, scores, scores.file, given, targets))
    if not dataset.readings and not given.among_others:
        raise OptionError(
            f"{dataset.study.name} is a study, which has no columns.",
            Cure("Put the scores in a file with a column `dialogue`, and use {}.", "judge_file"),
        )
    by_id = {target.id: [target] for target in targets}
    for reading in dataset.readings:
        if table := reading.table:
            wanted = _wanted(dataset, scores, table, given.among_others)
            matches = [by_id.get(id_, []) for id_ in reading.ids]
            reading.taken += _add_trials(dataset, table, wanted, matches, (), given)
            for column in (column for _, columns in wanted for column in columns):
                reading.left_out.pop(column.heading, None)
    return _without_unrated(dataset)


def _targets(dataset: Dataset) -> list[Target]:
    if not dataset.study.protocol and (pairs := vote_targets(dataset)):
        return pairs
    distinct = {dialogue.id: dialogue for dialogue in dataset.dialogues}.values()
    return [Target(each.id, (each.bot,), each.item or each.task, each.name) for each in distinct]


def _from_file(
    dataset: Dataset, scores: JudgeScores, path: Path, given: Columns, targets: list[Target]
) -> Dataset:
    table = read_cells(path)
    wanted = _wanted(dataset, scores, table)
    kinds = {question.is_vote for question, _ in wanted}
    if len(kinds) > 1:
        raise UserError(f"{path} can give votes or ratings, but not both. Name one kind.")
    own = Columns(set_aside=tuple(c.heading for _, columns in wanted for c in columns))
    bots = table.named(given.bot, "bot_column", optional=True)
    if kinds == {True}:
        targets, bots = vote_targets(dataset), bots or find_pair(table, own)
    elif not bots and (bot := find_bot(table, own)):
        # A column `model` may name the judge itself.
        known = {name.casefold() for name in dataset.study.bots}
        bots = [bot] * any(name.casefold() in known for name in bot.values)
    join = join_rows(table, dataset, targets, bots, given.item)
    matches = with_unrated(dataset, table, join, bots)
    taken = [join.taken, *_add_trials(dataset, table, wanted, matches, bots, given)]
    if added := sum(map(bool, matches)) - sum(map(bool, join.matches)):
        taken.append(Taken("unrated", (), f"{plural(added, 'row')} that no person rated"))
    reading = Reading(path.name, "a judge's answers", plural(len(matches), "row"), taken)
    if unmatched := sum(not each for each in matches):
        reading.skipped[f"not in {dataset.study.name}"] = unmatched
    return replace(dataset, readings=[*dataset.readings, reading])


def _wanted(dataset: Dataset, scores: JudgeScores, table: Table, optional: bool = False) -> Wanted:
    """Without --judge-column, a column that is headed like a question answers it."""
    asked = {column_key(q.name): q for q in dataset.study.questions if q.is_rating or q.is_vote}
    names = some_of(question.name for question in asked.values()) or "none"
    if not scores.columns:
        wanted = [(q, [column]) for q in asked.values() if (column := table.get(q.name))]
        if not wanted:
            problem = f"has no column headed like a question ({names}). {table.its_columns()}"
            raise table.unclear(problem, WHICH_IS_WHICH)
        return wanted
    wanted = []
    for name, headings in scores.columns.items():
        name = question_called(dataset, name) or name
        question = asked.get(column_key(name)) or asked.get(column_key(name.rpartition(".")[2]))
        columns = table.named(headings, "judge_column", optional)
        if columns and not question:
            raise UserError(
                f"{dataset.study.name} has no rating or vote called {name!r} for the judge to "
                f"answer. People answered {names}."
            )
        wanted += [(question, columns)] if question and columns else []
    return wanted


def _add_trials(
    dataset: Dataset,
    table: Table,
    wanted: Wanted,
    matches: Matches,
    bots: Sequence[Column],
    given: Columns,
) -> list[Taken]:
    taken = []
    ratings: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for question, columns in wanted:
        headings, label = tuple(column.heading for column in columns), f"for {question.name}, "
        if question.is_vote:
            cast = [
                t
                for c in columns
                for t in _votes(dataset, question, table, c, matches, bots, given)
            ]
            dataset.trials.extend(cast)
            taken.append(Taken("judge", headings, label + plural(len(cast), "vote")))
            continue
        found, _ = find_ratings(table, Columns(ratings=headings, scales=given.scales), columns)
        for rating in found:
            for value, targets in zip(rating.values, matches, strict=True):
                for target in targets if value is not None else ():
                    ratings[target.id][question.name].append(value or 0.0)
        values = [fmean(each[question.name]) for each in ratings.values() if question.name in each]
        label += "averaged, " * (len(columns) > 1)
        taken.append(Taken("judge", headings, label + described(values)))
    origins = {view.dialogue.id: view.trial.origin for view in dataset.views()}
    usual = dataset.choose_origin()
    for id_, by_question in ratings.items():
        answers = tuple(Answer(question=q, value=fmean(each)) for q, each in by_question.items())
        shown, origin = (Shown(dialogue=id_, answers=answers),), origins.get(id_, usual)
        dataset.trials.append(
            Trial(id=f"{id_}:{JUDGE}", shown=shown, rater=JUDGE, is_judge=True, origin=origin)
        )
    return taken


def _votes(
    dataset: Dataset,
    question: Question,
    table: Table,
    winner: Column,
    matches: Matches,
    bots: Sequence[Column],
    given: Columns,
) -> Iterator[Trial]:
    """Each shows the pair of a person's trial, on the sides on which the judge saw it."""
    rows = [row for row, text in enumerate(winner.cells) if matches[row] and not is_missing(text)]
    pairs = [tuple(c.cells[row] for c in bots) or matches[row][0].bots for row in rows]
    labels = [column.label for column in bots] or _side_headings(dataset)
    first, second = (Column(labels[side], [pair[side] for pair in pairs]) for side in (0, 1))
    part = replace(table, rows=[table.rows[row] for row in rows])
    cells = replace(winner, cells=[winner.cells[row] for row in rows])
    # A judge's file may use the codes of people's votes, or spell its winners out.
    is_coded = set(map(name_key, cells.cells)) <= set(map(name_key, given.codes))
    codes = given.codes if is_coded else ()
    trials = {trial.id: trial for trial in dataset.trials}
    for row, pair, vote in zip(
        rows, pairs, votes.outcomes(part, (first, second), cells, codes), strict=True
    ):
        target = matches[row][0]
        like = trials[target.id]
        shown = tuple(each.model_copy(update={"answers": ()}) for each in like.shown)
        first_bot = like.shown[0].bot or target.bots[0]
        is_turned = spelling_key(pair[0]) != spelling_key(first_bot)
        yield Trial(
            id=f"{like.id}:{JUDGE}",
            shown=(shown[1], shown[0]) if is_turned else (shown[0], shown[1]),
            rater=JUDGE,
            is_judge=True,
            origin=like.origin,
            item=target.item,
            answers=(Answer(question=question.name, value=vote),),
        )


def _side_headings(dataset: Dataset) -> list[str]:
    """A winner may be written as the heading of its bot's column."""
    headings = (reading.headings_of("bot") for reading in dataset.readings)
    return next((each for each in headings if len(each) == 2), ["a", "b"])


def _without_unrated(dataset: Dataset) -> Dataset:
    """A dialogue that only the judge rated is stored, so that it counts in no result of people."""
    if dataset.study.protocol:
        return dataset
    trials = [t for t in dataset.trials if t.answers or any(s.answers for s in t.shown)]
    judged, rated = (
        {shown.dialogue for trial in trials if trial.is_judge == by_judge for shown in trial.shown}
        for by_judge in (True, False)
    )
    dialogues = [
        each if each.id in rated else each.model_copy(update={"is_stored": True})
        for each in dataset.dialogues
        if each.is_stored or each.id in rated or each.id in judged
    ]
    used = {trial.id.removesuffix(f":{JUDGE}") for trial in trials} | (judged - rated)
    unused = [
        t for t in dataset.trials if not t.is_judge and not {t.id, t.shown[0].dialogue} & used
    ]
    skipped = dataset.skipped + Counter({"not rated": len(unused)})
    return replace(dataset, dialogues=dialogues, trials=trials, skipped=skipped)
