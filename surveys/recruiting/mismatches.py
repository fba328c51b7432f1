"""Where our records and the marketplace's disagree, or a person has to step in."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Q, Sum
from django.utils import timezone

from chatbots.words import plural
from surveys.marketplaces.money import minor_units, show_money
from surveys.marketplaces.prolific.rules import IF_NOT_RETURNED
from surveys.models import Recruitment, Study, Submission
from surveys.payments.budget import affords_another, cap_of, committed, currency_of
from surveys.payments.stages import EARNED, GONE, Stage, submissions
from surveys.recruiting.proposal import underpayment
from surveys.sitting.demand import outstanding, usable

Status = Submission.Status

APPROVAL_WARNING = timedelta(days=2)
TIME_TO_SUBMIT = timedelta(minutes=10)
SITTINGS_FOR_A_MEDIAN = 5


@dataclass(frozen=True)
class Mismatch:
    kind: str
    text: str
    submission: Submission | None = None


def mismatches(study: Study, origin: str) -> list[Mismatch]:
    now = timezone.now()
    submitted = Q(status=Status.SUBMITTED)
    cases = {
        "no_chat": (
            submitted & Q(stage=Stage.REVIEW, return_requested=False) & ~EARNED,
            "Submitted without finishing the study",
        ),
        "not_submitted": (
            Q(stage=Stage.OWED) & (GONE | Q(participation__ended_at__lt=now - TIME_TO_SUBMIT)),
            "Earned the reward and never submitted",
        ),
        "not_returned": (
            submitted & Q(stage=Stage.REVIEW, return_requested=True),
            f"Was asked to return the place and still holds it. {IF_NOT_RETURNED}",
        ),
        "auto_approval": (
            submitted & Q(auto_approves_at__lt=now + APPROVAL_WARNING),
            "Will be approved automatically within two days",
        ),
        "paid_and_submitted": (
            submitted & Q(stage=Stage.PAID),
            "Was compensated and has since submitted: approval would pay again",
        ),
    }
    found = [
        Mismatch(kind, text, submission)
        for kind, (test, text) in cases.items()
        for submission in submissions(study, origin).filter(test)
    ]
    for recruitment in study.recruitments.filter(origin=origin):
        found += _on_terms(recruitment)
    return [*found, *_on_budget(study, origin)]


def _on_budget(study: Study, origin: str) -> Iterator[Mismatch]:
    cure = f"Raise it with `recruit budget {study.name} AMOUNT --origin {origin}`"
    if (excess := committed(study, origin) - cap_of(study, origin)) > 0:
        amount = show_money(excess, currency_of(study, origin))
        yield Mismatch("over_budget", f"Commitments exceed the budget by {amount}. {cure}")
    links = study.recruitments.filter(origin=origin, via=Recruitment.Via.LINK)
    if any(outstanding(link) and not affords_another(link) for link in links):
        yield Mismatch("no_budget", f"The budget cannot pay for another worker by link. {cure}")


def _on_terms(recruitment: Recruitment) -> Iterator[Mismatch]:
    name, promised = (
        recruitment.get_via_display(),
        minor_units(recruitment.study.protocol.pay.reward),
    )
    if recruitment.status == Recruitment.Status.OPEN:
        halted = recruitment.postings.filter(state__in=["paused", "ended"], may_open=False)
        if free := halted.aggregate(free=Sum("free"))["free"]:
            yield Mismatch(
                "halted", f"{name} has {plural(free, 'free place')} off offer: resume, or stop"
            )
        if promised and promised != recruitment.reward:
            text = f"The study file names another reward than {name} pays: stop, and post again"
            yield Mismatch("reward_changed", text)
    times = usable(recruitment).values_list("participation__entered_at", "participation__ended_at")
    minutes = [(end - start).total_seconds() / 60 for start, end in times if end]
    if len(minutes) >= SITTINGS_FOR_A_MEDIAN:
        median = statistics.median(minutes)
        if shortfall := underpayment(recruitment, recruitment.reward, median):
            takes = plural(round(median), "minute")
            text = f"The median sitting takes {takes}, so the pay is {shortfall}"
            yield Mismatch("underpaid", text)
