"""What the report knows of the Human Evaluation Datasheet (Shimorina and Belz 2022)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isnan

import pandas as pd
from markdown_it import MarkdownIt

from analysis.records import Measure, Question
from analysis.report import columns as col
from analysis.report.columns import tabulate
from analysis.report.data import ReportData
from analysis.report.sections.agreement import agreement_sentence
from analysis.report.table import Table, count, listed, number
from analysis.report.tables.accounting import fate
from analysis.report.text.methods import recruiting
from analysis.results.outcomes import can_compare_on
from analysis.rows import as_cell
from chatbots.words import plural
from surveys.study_file.protocol import Protocol

UNKNOWN = "(for the authors to fill in)"
MOST_POINTS = 10_000
WIDGETS = {"slider": "A slider", "checklist": "Check boxes", "text": "A text box"}

Entry = tuple[str, str, str]  # The datasheet's number, the topic, and the answer or "".


def datasheet_table(data: ReportData, analysis: str) -> Table:
    """`analysis` is the paragraph of the methods that describes the statistics."""
    parts = {
        "1. Paper and resources": [
            ("1.1", "Paper", ""),
            ("1.2", "Resources", ""),
            ("1.3", "Contact", ""),
        ],
        "2. Systems": _systems(data),
        "3. Sample, raters and design": [*_sample(data), *_raters(data), *_design(data)],
        **{
            f"4. Criterion: {question.name}": _criterion(data, question)
            for question in (*data.study.measures, *data.study.questions)
            if can_compare_on(question)
        },
        "4. Every criterion": [("4.3.10", "Effect sizes and tests", analysis)],
        "5. Ethics": [
            ("5.1", "Approval by an ethics committee", ""),
            ("5.2", "Personal data", ""),
            ("5.3", "Special categories of personal data", ""),
            ("5.4", "Impact assessments", ""),
        ],
    }
    records = [(part, *entry) for part, entries in parts.items() for entry in entries]
    answer = col.text("Answer", kind="prose", empty=UNKNOWN)
    return tabulate(
        "datasheet",
        "Human Evaluation Datasheet",
        pd.DataFrame(records, columns=["section", "number", "topic", "answer"]),
        [col.text("Section", kind="group"), col.text("Number"), col.text("Topic"), answer],
        "The numbers are those of the datasheet of Shimorina and Belz (2022). Only what the "
        "study file and the data show is filled in.",
    )


def _systems(data: ReportData) -> Iterator[Entry]:
    bots = [bot for bot in data.study.bots if bot not in data.study.chatless]
    has_chats = data.has_transcripts and bool(bots)
    yield "2.1", "Input", "Text: the dialogue so far." * has_chats
    yield "2.2", "Output", "Text: the next turn of a dialogue." * has_chats
    yield "2.3", "Task", f"Dialogue. The systems are {listed(bots, 100)}." * has_chats
    language = data.study.protocol and data.study.protocol.language
    pages = f"The raters' pages were in the language with the code {language}." if language else ""
    yield "2.4", "Input language", pages
    yield "2.5", "Output language", ""


def _sample(data: ReportData) -> Iterator[Entry]:
    sizes = Counter(bot for bot, _ in data.dialogue_keys)
    noun = data.dialogue_noun
    if not sizes:
        sizes, noun = Counter(view.dialogue.bot for view in data.analysed), "vote"
    each = listed([f"{count(sizes[bot])} for {bot}" for bot in data.bots], 100)
    yield "3.1.1", "Outputs per system", each and f"{noun.capitalize()}s: {each}."
    protocol = data.study.protocol
    is_live = bool(protocol and protocol.has_chat)
    made = "Raters produced them by chatting, and were assigned to systems by the site."
    yield "3.1.2", "How outputs were selected", made * is_live
    rule = protocol and protocol.stopping
    power = rule and (
        f"The stopping rule aimed at {100 * rule.power:g}% power for a difference of "
        f"{rule.smallest_difference:g}, over at most {rule.looks} looks."
    )
    if protocol and data.race:
        power = (
            f"The stopping rule sought a bot within {data.race.rule.smallest_difference:g} of the "
            f"best in 95% of studies, over at most {protocol.looks} looks."
        )
    yield "3.1.3", "Statistical power", power or ""


def _raters(data: ReportData) -> Iterator[Entry]:
    protocol = data.study.protocol
    raters = len(data.people) if data.effects else data.raters
    yield "3.2.1", "Number of raters", "" if isnan(raters) else count(raters)
    is_paid = data.origin == "live" and any(sitting.pay for sitting in data.dataset.sittings)
    yield "3.2.2", "Kind of raters", "They were paid." * is_paid
    yield "3.2.3", "Recruitment", recruiting(data) if protocol else ""
    training = (
        protocol and f"They read these instructions: “{_without_markup(protocol.instructions)}”"
    )
    if protocol and protocol.comprehension_check:
        training = f"{training} They then had to pass a comprehension check."
    yield "3.2.4", "Training", training or ""
    yield "3.2.5", "Other characteristics", " ".join(_characteristics(data))


def _without_markup(markdown: str) -> str:
    """The words that a worker saw, with each paragraph or item of a list on its own line."""
    blocks = (token.children for token in MarkdownIt("js-default").parse(markdown))
    return "\n".join(
        "".join(" " if part.type.endswith("break") else part.content for part in parts)
        for parts in blocks
        if parts
    )


def _characteristics(data: ReportData) -> Iterator[str]:
    for question in data.study.questions:
        if question.about != "worker" or question.holds == "text" or question.when == "after":
            continue
        given = {
            sitting.rater: as_cell(answer.value)
            for sitting in data.dataset.sittings
            for answer in sitting.answers
            if sitting.id in data.people and answer.question == question.name
            if answer.value is not None and answer.when != "after"
        }
        values = pd.Series(given, dtype=object)
        if given and question.is_numeric:
            yield f"{question.name}: median {number(values.astype(float).median(), 1)}."
        elif given:
            tally = values.value_counts().items()
            yield f"{question.name}: {listed([f'{name} ({count(n)})' for name, n in tally], 30)}."


def _design(data: ReportData) -> Iterator[Entry]:
    protocol = data.study.protocol
    yield "3.3.1", "Preregistration", ""
    yield "3.3.2", "How answers were collected", "On web pages served by evalsite." * bool(protocol)
    yield "3.3.3", "Quality assurance", " ".join(_quality(data))
    shown = (
        "Two dialogues side by side"
        if protocol and protocol.trial_kind.is_pair
        else "One dialogue at a time"
    )
    has_dialogues = bool(protocol and (protocol.has_chat or data.is_read))
    yield "3.3.4", "What raters saw", f"{shown}, without the systems' names." * has_dialogues
    yield "3.3.5", "Time limits", _time_limits(protocol) if protocol else ""
    yield "3.3.6", "Questions and feedback from raters", ""
    is_crowd = {sitting.source for sitting in data.dataset.sittings} & {"mturk", "prolific"}
    yield "3.3.7", "Conditions", "Online, at a place of their own choosing." * bool(is_crowd)


def _time_limits(protocol: Protocol) -> str:
    page, message = (
        plural(seconds, "second")
        for seconds in (protocol.chat.page_seconds, protocol.chat.message_seconds)
    )
    limits = f"{message} when it was their turn in a chat, or for {page} on any other page"
    return (
        "They worked in one sitting, and were timed out if they were inactive for "
        f"{limits if protocol.trial_kind.is_live else f'{page} on a page'}."
    )


def _quality(data: ReportData) -> Iterator[str]:
    protocol = data.study.protocol
    if protocol and protocol.named_attention_checks:
        yield "Raters answered attention checks."
    fates = Counter(map(fate, data.views))
    if fates["check"]:
        yield "Transcripts with known answers were mixed in."
    if protocol:
        flagged = plural(int(data.rows["flagged"].sum()), "analysed dialogue")
        excluded = f"{count(fates['excluded'])} {'was' if fates['excluded'] == 1 else 'were'}"
        yield f"Automatic checks flagged {flagged}, and {excluded} excluded."
    for outcome in data.leading:
        if found := data.agreements.get(outcome.name):
            yield agreement_sentence(outcome.name, found)


def _criterion(data: ReportData, question: Question) -> Iterator[Entry]:
    is_relative = question.type in ("vote", "preference")
    values = _values(question)
    yield "4.2.2", "Absolute or relative", "Relative." if is_relative else "Absolute."
    yield "4.3.1", "Name", question.name
    yield "4.3.2", "Definition", ""
    if question.type != "preference":
        yield "4.3.3", "Size of the scale", count(len(values)) if values else ""
        is_range = (question.type == "slider" or isinstance(question, Measure)) and bool(values)
        yield "4.3.4", "Values", f"{values[0]} to {values[-1]}" if is_range else "; ".join(values)
    widget = WIDGETS.get(question.type, "Buttons") if data.study.protocol else ""
    yield "4.3.5", "How the scale was shown", widget
    items = question.after if isinstance(question, Measure) else [question.name]
    texts = {each.name: each.text for each in data.study.questions if data.study.protocol}
    yield (
        "4.3.7",
        "The question as asked",
        " ".join(texts.get(i.lstrip("-"), "") for i in items).strip(),
    )
    if isinstance(question, Measure):
        how = "The mean over its items, and then over the people in each arm."
    elif is_relative:
        how = "Bradley-Terry strengths." if question.is_vote else "The share of choices won."
    else:
        how = "The mean over dialogues." if question.is_numeric else "The share of dialogues."
    yield "4.3.9", "How answers were aggregated", how


def _values(question: Question) -> Sequence[str]:
    if question.min is None or question.max is None:
        return question.options
    if not (question.min.is_integer() and question.max - question.min <= MOST_POINTS):
        return ()  # A file's measure may be any quantity, such as an income.
    points = range(int(question.min), int(question.max) + 1)
    return [f"{p} = {question.labels[p]}" if p in question.labels else str(p) for p in points]
