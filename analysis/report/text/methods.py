"""The methods section of a paper, written from the stored protocol."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import isnan
from pathlib import Path
from statistics import median

from analysis.records import Question
from analysis.report.data import ReportData
from analysis.report.table import count, listed, number
from analysis.report.tables.accounting import LATE_SECONDS, fate, time_and_pay
from analysis.report.text.analysis_methods import analysis_methods
from chatbots.bots.spec import BaseSpec, LanguageModelSpec, NetworkSpec, PythonSpec
from chatbots.words import in_words, plural
from surveys.marketplaces.money import show_money
from surveys.study_file.partners import Partner
from surveys.study_file.protocol import Protocol
from surveys.study_file.wizard import WizardSpec

SOURCES = {
    "link": "a web link",
    "mturk": "Mechanical Turk",
    "prolific": "Prolific",
    "preview": "the researcher's preview",
}
SUBJECTS = {"partner": "the partner", "reply": "each reply", "sitting": "the sitting"}
WHEN = {"before": "at the start", "after": "afterwards", "both": "both before and afterwards"}
FORMS = {"option": "multiple-choice", "options": "checklist"}
EARLY_SECONDS = 0.25  # The two messages' times are taken at slightly different points.
FIRST_SPEAKERS = {
    "human": "The participant spoke first",
    "bot": "The partner spoke first",
    "random": "Who spoke first was drawn at random",
}


def methods(data: ReportData, more: Sequence[str] = ()) -> list[str]:
    """A paragraph on how the data was gathered, and one on the analysis, which `more` ends."""
    gathering = _study(data, protocol) if (protocol := data.study.protocol) else _log(data)
    return [" ".join(gathering), " ".join([*analysis_methods(data), *more])]


def _log(data: ReportData) -> Iterator[str]:
    if data.effects:
        yield f"The source is {data.study.name}. {_assigned(data)}"
        yield "It does not record how people were recruited, assigned to arms or paid."
        return
    people = "" if isnan(data.raters) else f", from {plural(data.raters, 'rater')}"
    votes, rows = data.outcomes.votes, len(data.rows)
    things = plural(data.dialogues, data.dialogue_noun)
    if data.ratings and data.dialogues < rows:
        things = f"{plural(rows, 'rating')} of {things}"
    if len(votes):
        things = plural(len(votes), "vote") + (f" and {things}" if data.ratings else "")
    systems = plural(len(data.bots), "system")
    yield f"We analysed {things} with {systems} in {data.study.name}{people}."
    if names := [in_words(question.name) for question in data.ratings]:
        yield f"The ratings were {listed(names)}."
    if len(data.sources) > 1:
        yield "A report on each source alone describes what is known of its raters."
    else:
        yield "The source does not record how raters were recruited, instructed or paid."


def _assigned(data: ReportData) -> str:
    total = sum(bool(sitting.bot) for sitting in data.dataset.sittings)
    return (
        f"Of {plural(total, 'participant')} in {plural(len(data.study.bots), 'arm')}, we analysed "
        f"{count(len(data.effects[0].frame))} on {data.effects[0].label}."
    )


def _study(data: ReportData, protocol: Protocol) -> Iterator[str]:
    yield recruiting(data)
    yield from _reading(data, protocol) if data.is_read else _chatting(data, protocol)
    yield f"Participants {_questions(data.study.questions)}."
    asked = {
        "comprehension": protocol.comprehension_check,
        "attention": protocol.named_attention_checks,
    }
    if checks := [name for name in asked if asked[name]]:
        yield f"The study checked their {listed(checks)}."
    yield from _outcomes(data)
    yield from _pay(data)
    if data.plan.is_in_protocol and data.study.design_hash:
        yield f"The hash of the study's design begins {data.study.design_hash[:16]}."


def _reading(data: ReportData, protocol: Protocol) -> Iterator[str]:
    shown = "two at a time, side by side" if protocol.trial_kind.is_pair else "one at a time"
    yield (
        f"After consenting, each read stored transcripts of {listed(data.study.bots)}, "
        f"{shown}, in random order and without the bots' names."
    )
    if readers := Counter(view.dialogue.id for view in data.analysed).values():
        yield (
            f"Each analysed transcript, of {count(len(readers))}, was rated "
            f"{_span(min(readers), max(readers), 'time')}."
        )


def _chatting(data: ReportData, protocol: Protocol) -> Iterator[str]:
    each, total = protocol.dialogues_per_sitting, len(data.study.bots)
    if protocol.trial_kind.is_pair:
        met = f"two{f' of {total}' * (total > 2)} partners at a time, side by side on random sides"
    elif each < total:
        met = f"{each} of {total} partners per sitting, drawn at random among the least filled"
    else:
        met = f"all {total} partners, in counterbalanced order" if total > 1 else "one partner"
    if protocol.follows:
        yield (
            f"This was a later wave, open to those who had finished {protocol.follows}. Each kept "
            f"their arm and their first answers. In this wave the arms were "
            f"{_partners(protocol.bots)}."
        )
    elif data.effects and total > 1:
        yield (
            f"After consenting and the first questions, each was assigned to one of {total} arms, "
            f"drawn at random among the least filled: {_partners(protocol.bots)}."
        )
    else:
        yield f"After consenting, each was to chat blind with {met}: {_partners(protocol.bots)}."
    if len(data.study.chatless) == total:
        return
    if protocol.returning_workers:
        yield "Participants could return for another sitting."
    if protocol.has_personas:
        source = protocol.personas
        pool = "a built-in, model-written pool" if source == "builtin" else Path(source).name
        yield f"Both sides were given a persona from {pool}."
    if tasks := {view.task for view in data.analysed} - {""}:
        written = " built-in, model-written" * (protocol.tasks == "builtin")
        yield f"The analysed chats cover {count(len(tasks))}{written} task{'s' * (len(tasks) > 1)}."
    chat = protocol.chat
    yield (
        f"{FIRST_SPEAKERS[chat.first_speaker]}. The rules asked each side for "
        f"{_span(chat.min_turns, chat.max_turns, 'message')}, and the participant for "
        f"{_span(chat.min_words, chat.max_words, 'word')} in each."
    )
    yield from _waits(data, protocol)


def _waits(data: ReportData, protocol: Protocol) -> Iterator[str]:
    """How long replies really took, since a slow bot or a preview ignores the typing delay."""
    waits = defaultdict(list)
    for view in data.analysed:
        for before, reply in pairwise(view.dialogue.messages):
            is_bots = view.dialogue.seats[reply.seat].kind == "bot"
            if is_bots and before.sent_at and reply.sent_at:
                waits[view.dialogue.bot].append((reply.sent_at - before.sent_at).total_seconds())
    if not (every := [wait for own in waits.values() for wait in own]):
        return
    medians = [round(median(own), 1) for own in waits.values()]
    by_bot = f" ({_span(min(medians), max(medians))} by bot)" if len(set(medians)) > 1 else ""
    sentence = f"Bots' replies arrived after a median of {number(median(every), 1)} seconds{by_bot}"
    shortest, longest = protocol.chat.typing_delay
    unpaced = {sitting.id for sitting in data.dataset.sittings if sitting.skips_delays}
    skipped = sum(view.trial.sitting in unpaced for view in data.analysed)
    if longest and skipped:
        where = f" in {plural(skipped, 'dialogue')}" * (skipped < len(data.analysed))
        sentence += f"; the rehearsal had turned the typing delay off{where}"
    elif longest:
        within = sum(shortest - EARLY_SECONDS <= wait <= longest + LATE_SECONDS for wait in every)
        sentence += (
            f"; {count(within)} of {count(len(every))} kept to the study's typing delay of "
            f"{_span(shortest, longest, 'second')}"
        )
    yield f"{sentence}."


def recruiting(data: ReportData) -> str:
    sittings = data.dataset.sittings
    people = len({sitting.rater for sitting in sittings if sitting.consented_at})
    if data.origin == "simulated":
        workers = plural(people, "simulated worker")
        return f"This was a rehearsal with {workers}, whose answers were made up."
    routes = listed(sorted({SOURCES.get(s.source, s.source) for s in sittings if s.entered_at}))
    if data.origin == "pilot":
        return f"This was a pilot with {plural(people, 'participant')}, in previews or a sandbox."
    return f"We recruited {plural(people, 'participant')}{routes and f' through {routes}'}."


def _partners(bots: Mapping[str, Partner]) -> str:
    """Bots that work alike share one description."""
    alike = defaultdict(list)
    for name, settings in bots.items():
        alike[_partner(settings)].append(name)
    return "; ".join(f"{listed(names)} ({description})" for description, names in alike.items())


def _partner(settings: Partner) -> str:
    if isinstance(settings, WizardSpec):
        return (
            f"a wizard on the scenario {Path(settings.scenario).stem}, drawn to answer wrongly "
            f"{settings.problem_rate:.0%} of the time"
        )
    if not isinstance(settings, BaseSpec):
        return "another participant" if settings.kind == "human" else "no chat"
    rerank = settings.rerank
    if isinstance(settings, NetworkSpec):
        is_beam = settings.decoding == "beam" or rerank
        decoding = f"beam search of width {settings.beam_width}" if is_beam else "greedy decoding"
        parts = [f"LSTM, {decoding}"]
    elif isinstance(settings, LanguageModelSpec):
        sampling = settings.model_dump(include={"temperature", "top_p"}, exclude_none=True)
        parts = [settings.model, *(f"{key} {value:g}" for key, value in sampling.items())]
    else:
        parts = [settings.plugin if isinstance(settings, PythonSpec) else settings.kind]
    if rerank:
        parts.append(
            f"{rerank.candidates} candidates re-ranked by expected DiscoveryScore over "
            f"{rerank.simulations} simulated answers each"
        )
    return ", ".join(parts)


def _questions(questions: tuple[Question, ...]) -> str:
    scales, own, others = defaultdict(list), defaultdict(list), []
    for question in questions:
        name = in_words(question.name)
        if question.bots:
            name += f" (only with {listed(question.bots)})"
        if question.about == "worker":
            own[question.when].append(name)
        elif question.is_vote:
            when = "after each turn" if question.about == "turn" else "at the end"
            others.append(f"voted between the two sides {when} ({name})")
        elif question.is_numeric:
            ends = _span(question.min or 0, question.max or 0)
            scales[
                SUBJECTS.get(question.about, "both sides"), f"{question.type} from {ends}"
            ].append(name)
        elif question.type == "persona_guess":
            others.append("picked the partner's persona out of two")
        elif question.type == "preference":
            others.append("said which partner they preferred")
        else:
            form = FORMS.get(question.holds, "free-text")
            others.append(f"answered a {form} question ({name})")
    rated = [
        f"rated {what} for {listed(names)} on a {how}" for (what, how), names in scales.items()
    ]
    asked = [f"{WHEN[when]} ({listed(names, 50)})" for when, names in own.items()]
    asked = [f"answered questions about themselves {' and '.join(asked)}"] * bool(asked)
    *first, last = asked + rated + others
    return f"{', '.join(first)}, and {last}" if first else last


def _outcomes(data: ReportData) -> Iterator[str]:
    if data.effects:
        yield _assigned(data)
    standings = Counter(map(fate, data.views))
    fates = {
        "in_progress": "still in progress",
        "left": "left unfinished",
        "withdrawn": "withdrawn at a participant's request",
        "excluded": "excluded",
        "check": "used only to check the raters",
        "fallback": "set aside because a bot stood in for a missing human partner",
    }
    losses = [f"{count(standings[key])} {fate}" for key, fate in fates.items() if standings[key]]
    noun = "reading" if data.is_read else "dialogue"
    if not standings:
        return
    yield (
        f"Of {plural(standings.total(), noun)} started, we analysed "
        f"{count(standings['analysed'])}, from {plural(data.raters, 'rater')}"
        + (f", with {listed(losses)}." if losses else ".")
    )


def _pay(data: ReportData) -> Iterator[str]:
    medians = time_and_pay(data.dataset)
    if data.origin == "live" and not isnan(medians.hourly_pay):
        pay, hourly = (
            show_money(round(100 * amount), data.study.currency)
            for amount in (medians.pay, medians.hourly_pay)
        )
        yield (
            f"The median sitting took {number(medians.minutes, 1)} minutes; median pay was {pay} "
            f"a sitting and {hourly} an hour."
        )


def _span(low: float, high: float, noun: str = "") -> str:
    ends = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    return f"{ends} {noun}{'s' * (high != 1)}" if noun else ends
