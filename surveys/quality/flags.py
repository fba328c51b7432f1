"""Looks over a sitting after each rating. Dictation and assistive input can trip these checks,
so a flag only sends the sitting to a person."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from chatbots.text import comparable_units, count_units_as_words
from chatbots.words import plural
from surveys.models import Answer, Dialogue, Flag, Message, Participation, Seat, Trial, rows
from surveys.study_file.protocol import Protocol
from surveys.study_file.questions import NumericQuestion

Kind = Flag.Kind
Finding = tuple[str, str]

COPY_SHARE = 0.8  # Of a fact's words, in their order. The chat itself refuses exact copies.
SHORTEST_COPY = 4
SHORTEST_REPEAT = 3  # Words. Anyone may say "me too" twice.


def flag_sitting(participation: Participation) -> None:
    """Flag the sitting, as far as it has gone. Safe to repeat."""
    protocol = participation.study.protocol
    trials = list(participation.trials.rated())
    # Side by side, the worker's messages are the same in both dialogues, so A stands for both.
    own = sorted(rows.select(Seat, "participation_id", participation.pk), key=lambda seat: -seat.pk)
    spoken = {seat.order: seat for seat in own}
    seats = [spoken[trial.order] for trial in trials if trial.order in spoken]
    answers = list(participation.answers.all())
    findings = [*_on_messages(seats, protocol), *_on_answers(answers, protocol)]
    if not participation.skips_delays:
        findings += [*_on_typing(seats, protocol), *_on_rating_time(trials, protocol)]
    _store(participation, findings)


def flag_page(participation: Participation, answered: int, seconds: float) -> None:
    """Flag a page of questions about the worker, which is all that a control group has to rush."""
    if not participation.skips_delays:
        _store(participation, _on_haste(answered, seconds, participation.study.protocol))


def _store(participation: Participation, findings: Iterable[Finding]) -> None:
    for kind, detail in findings:
        participation.flags.update_or_create(kind=kind, defaults={"detail": detail})


def failed_checks(answers: Iterable[Answer], protocol: Protocol) -> int:
    """How many attention checks were answered wrongly. Each chat's questions ask them afresh."""
    checks = protocol.named_attention_checks
    return sum(answer.question in checks and not answer.correct for answer in answers)


def _on_messages(seats: list[Seat], protocol: Protocol) -> Iterator[Finding]:
    limits = protocol.quality
    own = [(seat, message) for seat in seats for message in _written_by(seat)]
    copied = sum(any(_copies(m.text, fact) for fact in seat.persona) for seat, m in own)
    pasted = sum(2 * m.details.get("typing", {}).get("pasted", 0) >= len(m.text) for _, m in own)
    # Within one chat only: it is natural to greet each partner in the same words.
    wordings = [(str(seat.pk), *comparable_units(m.text)) for seat, m in own]
    wordings = [each for each in wordings if count_units_as_words(each[1:]) >= SHORTEST_REPEAT]
    repeated = len(wordings) - len(set(wordings))
    for kind, count, limit, what in (
        (Kind.COPIED_PERSONA, copied, limits.copied_persona_messages, "copied the persona"),
        (Kind.PASTED_MESSAGES, pasted, limits.pasted_messages, "were mostly pasted"),
        (Kind.REPEATED_MESSAGES, repeated, limits.repeated_messages, "repeated an earlier one"),
    ):
        if 0 < limit <= count:
            yield kind, f"{count} of {len(own)} messages {what}"


def _on_answers(answers: list[Answer], protocol: Protocol) -> Iterator[Finding]:
    if failed := failed_checks(answers, protocol):
        asked = sum(answer.question in protocol.named_attention_checks for answer in answers)
        which = "the attention check" if asked == 1 else f"{failed} of {asked} attention checks"
        yield Kind.FAILED_ATTENTION_CHECK, f"Failed {which}"
    checked = {name for names in protocol.known_answers.values() for name in names}
    known = [a.correct for a in answers if a.question in checked and a.correct is not None]
    if missed := known.count(False):
        yield Kind.MISSED_KNOWN_ANSWERS, f"Missed {missed} of {len(known)} known answers"
    scales = {q.name for q in protocol.questions_about("partner") if isinstance(q, NumericQuestion)}
    ratings = [answer.value for answer in answers if answer.question in scales]
    if 0 < protocol.quality.identical_ratings <= len(ratings) and len(set(ratings)) == 1:
        yield Kind.IDENTICAL_RATINGS, f"Gave {ratings[0]} in all {len(ratings)} ratings"


def _on_typing(seats: list[Seat], protocol: Protocol) -> Iterator[Finding]:
    limits = protocol.quality
    typed = [each for seat in seats for each in _typing(seat)]
    characters, seconds = sum(each[0] for each in typed), sum(each[1] for each in typed)
    if limits.max_characters_per_second and characters > limits.max_characters_per_second * seconds:
        yield Kind.FAST_TYPING, f"Typed {characters:.0f} characters in {seconds:.1f} seconds"


def _on_rating_time(trials: list[Trial], protocol: Protocol) -> Iterator[Finding]:
    for trial in trials:
        asked = Answer.objects.given_in(trial).filter(message=None, turn=None).count()
        if trial.rated_at and trial.rating_started_at:
            taken = (trial.rated_at - trial.rating_started_at).total_seconds()
            yield from _on_haste(asked, taken, protocol)


def _on_haste(answered: int, seconds: float, protocol: Protocol) -> Iterator[Finding]:
    if seconds < protocol.quality.min_seconds_per_question * answered:
        questions = plural(answered, "question")
        yield Kind.RUSHED_RATINGS, f"Answered {questions} in {seconds:.1f} seconds"


def _typing(seat: Seat) -> Iterator[tuple[int, float]]:
    """Characters typed and seconds taken, for each message. A script reports no typing, and then
    our own clock says how long it can have taken."""
    before = rows.select(Dialogue, "id", seat.dialogue_id)[0].started_at
    for message in _messages(seat):
        if message.side == seat.side:
            reported = message.details.get("typing", {})
            seconds = reported.get("seconds", (message.created_at - before).total_seconds())
            yield max(0, len(message.text) - reported.get("pasted", 0)), seconds
        before = message.created_at


def _messages(seat: Seat) -> list[Message]:
    messages = rows.select(Message, "dialogue_id", seat.dialogue_id)
    return sorted(messages, key=lambda each: each.position)


def _written_by(seat: Seat) -> list[Message]:
    return [message for message in _messages(seat) if message.side == seat.side]


def _copies(text: str, fact: str) -> bool:
    units = comparable_units(fact)
    blocks = SequenceMatcher(
        None, units, comparable_units(text), autojunk=False
    ).get_matching_blocks()
    shared = [unit for start, _, size in blocks for unit in units[start : start + size]]
    return count_units_as_words(shared) >= SHORTEST_COPY and len(shared) >= COPY_SHARE * len(units)
