"""Several sources as one dataset, in which every dialogue and trial names its source."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from analysis.dataset import Dataset
from analysis.readers.files import check_size
from analysis.records import Answer, Dialogue, Question, Scoring, Sitting, Study, Trial
from chatbots.errors import UserError
from chatbots.tables import column_key
from chatbots.words import some_of

UNLIKE_RANGES = 3  # One source's ratings span this many times as much as another's.


def combine(sources: Mapping[str, Dataset]) -> Dataset:
    """Bots and questions are matched by name. Raters and items belong to one source each."""
    notes = [*_overlaps(sources), *_unlike_settings(sources), *_unlike_origins(sources)]
    if with_measures := [name for name, dataset in sources.items() if dataset.study.measures]:
        notes.append(
            f"Effects are not pooled over sources, so the measures of {some_of(with_measures)} "
            "are left out. Report on each alone to see them."
        )
    bots: dict[str, str] = {}
    questions: dict[str, Question] = {}
    parts = []
    for name, dataset in sources.items():
        own_bots = {bot: bots.get(bot.casefold(), bot) for bot in dataset.study.bots}
        bots = {bot.casefold(): bot for bot in own_bots.values()} | bots
        own_questions = {
            question.name: _united(question, name, questions, notes)
            for question in dataset.study.questions
        }
        parts.append(_Renaming(name, own_bots, own_questions).dataset(dataset))
        notes += [f"{name}: {note}" for note in dataset.notes]
    names = tuple(dict.fromkeys(bot for part in parts for bot in part.study.bots))
    check_size(" + ".join(sources), len(names))
    studies = [dataset.study for dataset in sources.values()]
    currencies = {study.currency for study in studies}
    study = Study(
        name=" + ".join(sources),
        bots=names,
        questions=tuple(questions.values()),
        scoring=_joint_scoring(studies),
        currency=currencies.pop() if len(currencies) == 1 else "",
        tasks=tuple({task.name: task for each in studies for task in each.tasks}.values()),
    )
    # A file has no sittings, and an account of some sources' workers would mislead.
    sittings = [each for part in parts for each in part.sittings] if study.currency else []
    return Dataset(
        study,
        dialogues=[dialogue for part in parts for dialogue in part.dialogues],
        sittings=sittings,
        skipped=sum((part.skipped for part in parts), Counter[str]()),
        notes=notes + list(_unlike_answers(dict(zip(sources, parts, strict=True)))),
        trials=[trial for part in parts for trial in part.trials],
        readings=[reading for part in parts for reading in part.readings],
    )


def _united(question: Question, source: str, known: dict[str, Question], notes: list[str]) -> str:
    """The name that the question has in the report. It is added to `known` if it is new."""
    key = column_key(question.name) or question.name
    first = known.setdefault(key, question)
    ends = [(q.min, q.max) for q in (first, question) if q.max is not None]
    is_same_kind = (first.holds, first.about) == (question.holds, question.about)
    if is_same_kind and len(set(ends)) < 2:
        return first.name
    name = f"{question.name}_{column_key(source)}"
    known[name] = question.model_copy(update={"name": name})
    notes.append(f"{source} asks {question.name} on another scale, so it is reported as {name}.")
    return name


@dataclass(frozen=True)
class _Renaming:
    source: str
    bots: Mapping[str, str]
    questions: Mapping[str, str]

    def dataset(self, dataset: Dataset) -> Dataset:
        tasks = {dialogue.id: dialogue.item or dialogue.task for dialogue in dataset.dialogues}
        return replace(
            dataset,
            study=dataset.study.model_copy(update={"bots": tuple(self.bots.values())}),
            dialogues=list(map(self._dialogue, dataset.dialogues)),
            trials=[self._trial(trial, tasks) for trial in dataset.trials],
            sittings=list(map(self._sitting, dataset.sittings)),
        )

    def _own(self, name: str) -> str:
        return name and f"{self.source}/{name}"

    def _answers(self, answers: tuple[Answer, ...]) -> tuple[Answer, ...]:
        names = (self.questions.get(answer.question, answer.question) for answer in answers)
        return tuple(
            answer if name == answer.question else answer.model_copy(update={"question": name})
            for answer, name in zip(answers, names, strict=True)
        )

    def _dialogue(self, dialogue: Dialogue) -> Dialogue:
        changes = {
            "id": self._own(dialogue.id),
            "bot": self.bots.get(dialogue.bot, dialogue.bot),
            "item": self._own(dialogue.item or dialogue.task),
        }
        return dialogue.model_copy(update=changes | {"source": self.source})

    def _trial(self, trial: Trial, items: Mapping[str, str]) -> Trial:
        shown = tuple(
            each.model_copy(
                update={
                    "dialogue": self._own(each.dialogue),
                    "bot": self.bots.get(each.bot, each.bot),
                    "answers": self._answers(each.answers),
                }
            )
            for each in trial.shown
        )
        item = trial.item or items.get(trial.shown[0].dialogue) or trial.task
        changes = {name: self._own(getattr(trial, name)) for name in ("id", "rater", "sitting")}
        changes |= {"item": self._own(item), "source": self.source}
        answers = self._answers(trial.answers)
        return trial.model_copy(update={**changes, "shown": shown, "answers": answers})

    def _sitting(self, sitting: Sitting) -> Sitting:
        names = {"id": self._own(sitting.id), "rater": self._own(sitting.rater)}
        return sitting.model_copy(update={**names, "answers": self._answers(sitting.answers)})


def _overlaps(sources: Mapping[str, Dataset]) -> Iterator[str]:
    """A study and its export, or an export and a later one, would count each rating twice."""
    ratings = {
        name: Counter(
            hash((v.trial.rater, v.dialogue.bot, v.item, *v.transcript, repr(answers)))
            for v in dataset.views()
            if (answers := [a.value for a in (*v.answers, *v.trial.answers)])
        )
        for name, dataset in sources.items()
    }
    for pair in combinations(sources, 2):
        small, large = sorted(pair, key=lambda name: ratings[name].total())
        if not ratings[small] or not ratings[small] <= ratings[large]:
            continue
        if sources[small].study.protocol and sources[large].study.protocol:
            raise UserError(f"{large} holds every rating of {small}. Name only {large}.")
        if any(view.trial.rater or view.transcript for view in sources[small].views()):
            yield (
                f"Every rating in {small} is also in {large}. If they are the same ratings, "
                f"they count twice here: name only {large}."
            )


def _unlike_settings(sources: Mapping[str, Dataset]) -> Iterator[str]:
    settings = defaultdict(list)
    for dataset in sources.values():
        for bot, own in dataset.study.bot_settings.items():
            settings[bot].append(own.model_dump(exclude={"price"}))
    if changed := [bot for bot, each in settings.items() if each.count(each[0]) < len(each)]:
        yield (
            f"The settings of {some_of(changed)} differ between the studies, "
            "but bots of one name count as one bot."
        )
    scored = {name: each.study.scoring for name, each in sources.items() if each.study.protocol}
    if len({(each.weights_hash, each.k, each.temperature) for each in scored.values()}) > 1:
        yield f"All dialogues are scored with the settings of {next(iter(scored))}."


def _joint_scoring(studies: list[Study]) -> Scoring:
    """The first study's settings, with a hash that stands for the facts of all."""
    scoring = next((each for each in studies if each.protocol), studies[0]).scoring
    fact_sets = sorted({each.scoring.fact_set for each in studies} - {""})
    return scoring.model_copy(update={"fact_set": "+".join(fact_sets)})


def _unlike_origins(sources: Mapping[str, Dataset]) -> Iterator[str]:
    origins = {name: dataset.origins for name, dataset in sources.items()}
    if not set.intersection(*map(set, origins.values())):
        held = "; ".join(f"{name}: {some_of(each) or 'nothing'}" for name, each in origins.items())
        yield f"Origins are never pooled, so no report holds all of these sources ({held})."


def _unlike_answers(sources: Mapping[str, Dataset]) -> Iterator[str]:
    """A file does not state its scale, so its numbers have to show a change of scale."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, dataset in sources.items():
        for answer in (answer for view in dataset.views() for answer in view.answers):
            if isinstance(answer.value, int | float):
                values[answer.question][name].append(answer.value)
    for question, by_source in values.items():
        tops = [max(map(abs, each)) for each in by_source.values()]
        if max(tops) > UNLIKE_RANGES * max(min(tops), 2):
            ranges = (f"{min(v):g} to {max(v):g} in {name}" for name, v in by_source.items())
            yield f"{question} runs from {' and '.join(ranges)}. Check that the scale is the same."
    if len(values) > 1 and all(len(by_source) == 1 for by_source in values.values()):
        yield "No rating has the same name in two sources. Give the same heading to compare them."
