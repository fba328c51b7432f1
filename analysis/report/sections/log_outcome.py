"""How often a log's own verdict on a chat, such as a reward, and people's ratings disagree."""

from collections import defaultdict
from statistics import fmean

import pandas as pd

from analysis.dataset import View
from analysis.records import Question
from analysis.report.data import ReportData
from analysis.report.section import Section
from analysis.report.table import Table, count
from analysis.statistics.clusters import ITEM
from analysis.statistics.proportions import share_of_total
from chatbots.readers.particulars import OUTCOME
from chatbots.words import plural

YES_OR_NO = {"yes": 1.0, "no": 0.0}
COLUMNS = ["dialogue", "source_id", "bot", "log_success", "people_success", "mean", "raters"]


def log_outcome_section(data: ReportData) -> Section | None:
    views = [view for view in data.dataset.analysed() if view.dialogue.log_outcome]
    named = (q for q in data.study.questions if OUTCOME.fullmatch(q.name))
    ranked = (*named, data.plan.question, *data.study.questions)
    asked = (q for q in ranked if q and _gives_verdicts(q))
    if (question := next(asked, None)) is None:
        return None
    answers: dict[str, list[tuple[View, float]]] = defaultdict(list)
    for view in views:
        answers[view.dialogue.id] += [(view, value) for value in _values(view, question)]
    values = [value for each in answers.values() for _, value in each]
    if not values:
        return None
    if question.is_rating:
        ends = (
            (question.min, question.max) if question.max is not None else (min(values), max(values))
        )
        middle = fmean(end or 0 for end in ends)
        rule = f"a mean above {middle:g} on {question.name.replace('_', ' ')}"
    else:
        middle, rule = 0.5, f"a majority for yes on {question.name.replace('_', ' ')}"
    rows, items = [], []
    for each in filter(None, answers.values()):
        view, mean = each[0][0], fmean(value for _, value in each)
        (succeeded,) = view.dialogue.log_outcome.values()
        verdict = None if mean == middle else mean > middle
        about = (view.dialogue.id, view.dialogue.name, view.dialogue.bot)
        rows.append((*about, succeeded, verdict, mean, len(each)))
        items.append(view.item or view.dialogue.id)
    frame = pd.DataFrame(rows, columns=COLUMNS)
    (name,) = views[0].dialogue.log_outcome
    sentences = _sentences(frame.assign(**{ITEM: items}), name, rule)
    return Section("log-outcome", "The log's outcome", [_table(frame, name, rule)], sentences)


def _gives_verdicts(question: Question) -> bool:
    is_yes_or_no = question.holds == "option" and {*map(str.lower, question.options)} >= {
        *YES_OR_NO
    }
    return question.about == "partner" and (question.is_rating or is_yes_or_no)


def _values(view: View, question: Question) -> list[float]:
    given = (answer.value for answer in view.answers_to(question.name))
    numbers = (YES_OR_NO.get(each.lower()) if isinstance(each, str) else each for each in given)
    return [each for each in numbers if isinstance(each, int | float)]


def _sentences(frame: pd.DataFrame, name: str, rule: str) -> list[str]:
    clear = frame[frame["people_success"].notna()]
    differs = clear["log_success"] != clear["people_success"]
    sentences = []
    if len(clear):
        counted = clear.assign(differs=differs, one=1, rater=range(len(clear)))
        share = share_of_total(counted, "differs", "one")
        too_kind = int((differs & clear["log_success"]).sum())
        sentences.append(
            f"The log's {name} and people disagree on {differs.sum():,} of "
            f"{plural(len(clear), 'chat')} ({share.value:.0%}, 95% CI {share.low:.0%} to "
            f"{share.high:.0%}), if {rule} means success. Only the log saw a success in "
            f"{too_kind:,}, and only people in {differs.sum() - too_kind:,}."
        )
    if undecided := len(frame) - len(clear):
        sentences.append(f"People were evenly divided or neutral on {plural(undecided, 'chat')}.")
    return sentences


def _table(frame: pd.DataFrame, name: str, rule: str) -> Table:
    verdicts = frame["people_success"].map({True: "success", False: "failure"}).fillna("neither")
    shown = [
        [
            label,
            *(
                count(((frame["log_success"] == logged) & (verdicts == each)).sum())
                for each in ("success", "failure", "neither")
            ),
        ]
        for label, logged in (("Success", True), ("Failure", False))
    ]
    return Table(
        "log_outcome",
        f"Chats by the log's {name} and by people's verdict",
        frame,
        ["In the log", "People: success", "People: failure", "People: neither"],
        shown,
        f"People's verdict is a success with {rule}. The CSV file has a row for each chat. The "
        "interval allows for chats on one item, and takes these raters as given.",
        text_columns=(0,),
    )
