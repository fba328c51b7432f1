"""review, reject, return, exclude, include, block and unblock."""

from collections.abc import Iterable
from typing import Any

from chatbots.errors import UserError
from surveys.management.recruiting.terminal import Terminal
from surveys.marketplaces.interface import MarketplaceError
from surveys.models import Answer, Participation, Seat, Trial
from surveys.models.participation import AFTER
from surveys.payments import review as reviewing
from surveys.payments import standing
from surveys.recruiting.sync import is_alive, look


def review(terminal: Terminal) -> None:
    if terminal.options["submission"] is not None:
        _show(terminal, _submission(terminal))
        return
    for recruitment in filter(is_alive, terminal.recruitments()):
        try:
            look(recruitment)
        except MarketplaceError as trouble:
            terminal.say(f"Warning: this may be out of date. {trouble}")
    which = standing.submissions if terminal.options["all"] else standing.queue
    rows = [
        (
            each.pk,
            each.rater,
            each.code,
            each.participation.status if each.participation else "absent",
            each.get_status_display(),
            standing.Stage(each.stage).label + (", excluded" if each.excluded else ""),
            "; ".join(standing.concerns(each)),
        )
        for each in which(terminal.study, terminal.origin)
    ]
    headers = ("Number", "Worker", "Code", "Here", "Marketplace", "Stage", "Concerns")
    terminal.table(headers, rows, empty="Nothing waits for review.")
    if ready := standing.unflagged(terminal.study, terminal.origin).count():
        name = terminal.study.name
        terminal.say(
            f"`recruit pay {name}` approves the {ready} with no concern. "
            f"`recruit review {name} NUMBER` shows one."
        )


def _show(terminal: Terminal, submission: Any) -> None:
    terminal.say(
        f"Submission {submission.pk} by {submission.rater}, on {submission.recruitment}: "
        f"{standing.Stage(submission.stage).label}.",
        *(f"Concern: {concern}" for concern in standing.concerns(submission)),
    )
    if submission.participation:
        _show_sitting(terminal, submission.participation)
    terminal.say(*(f"{each.created_at:%Y-%m-%d %H:%M} {each}" for each in submission.actions.all()))


def _show_sitting(terminal: Terminal, participation: Participation) -> None:
    for trial in participation.trials.all():
        excluded = trial.excluded_reason and f", excluded: {trial.excluded_reason}"
        for seat, letter in zip(seats := trial.seats(), "AB", strict=False):
            dialogue = seat.dialogue
            status = "a check" if trial.is_check else dialogue.status
            side = f", as {letter}" if len(seats) > 1 else ""
            terminal.say("", f"Dialogue {dialogue.pk} ({status}{side}{excluded})")
            _show_dialogue(terminal, seat)
            _show_answers(terminal, seat.answers.filter(participation=participation))
        if not seats:
            terminal.say("", f"No chat, in the arm {participation.arm}{excluded}")
        _show_answers(terminal, trial.answers.all())
    terminal.say("")
    _show_answers(terminal, participation.answers.about_sitting())


def _show_dialogue(terminal: Terminal, seat: Seat) -> None:
    if seat.dialogue.task:
        terminal.say(f"Task: {seat.dialogue.task.name}")
    if seat.persona:
        terminal.say(f"Persona: {' '.join(seat.persona)}")
    person = "Worker" if seat.participation_id else "User"
    for message in seat.dialogue.messages.all():
        terminal.say(f"  {person if message.side == seat.side else 'Partner':>7}: {message.text}")


def _show_answers(terminal: Terminal, answers: Iterable[Answer]) -> None:
    for answer in answers:
        verdict = {True: " (right)", False: " (wrong)", None: ""}[answer.correct]
        reason = answer.reason and f", because: {answer.reason}"
        name = f"{answer.question}, after" if answer.page == AFTER else answer.question
        terminal.say(f"{name}: {answer.value}{verdict}{reason}")


def reject(terminal: Terminal) -> None:
    reason, category = terminal.options["reason"], terminal.options["category"]
    submission = _submission(terminal)
    terminal.fail_on(reviewing.reject(submission, reason, category, terminal.actor))
    notice = reviewing.rejection_notice(submission)
    terminal.say(f"Rejected. Its dialogues are excluded from the report. {notice}".strip())


def request_return(terminal: Terminal) -> None:
    reason = terminal.options["reason"]
    terminal.fail_on(reviewing.request_return(_submission(terminal), reason, terminal.actor))
    terminal.say("The worker has been asked to return it. Its dialogues are excluded.")


def exclude(terminal: Terminal) -> None:
    for trial in _trials(terminal):
        reason = terminal.options["reason"]
        reviewing.exclude(trial, reason, terminal.actor)
        terminal.say(f"{trial.is_said_to_be('excluded')} That does not change anyone's pay.")


def include(terminal: Terminal) -> None:
    for trial in _trials(terminal):
        reviewing.include(trial, terminal.actor)
        terminal.say(trial.is_said_to_be("included"))


def block(terminal: Terminal) -> None:
    blocked = terminal.options["action"] == "block"
    terminal.fail_on(reviewing.block(_submission(terminal), terminal.actor, blocked))
    terminal.say(f"The worker is {'now' if blocked else 'no longer'} kept out of your studies.")


def _submission(terminal: Terminal) -> Any:
    return reviewing.get_submission(terminal.study, terminal.options["submission"])


def _trials(terminal: Terminal) -> list[Trial]:
    submission, only = _submission(terminal), terminal.options["dialogue"]
    trials = Trial.objects.filter(participation__submission=submission, is_check=False)
    if chosen := list(trials if only is None else trials.showing(only)):
        return chosen
    raise UserError(
        f"Submission {submission.pk} has no such dialogue. "
        f"See `recruit review {terminal.study.name} {submission.pk}`."
    )
