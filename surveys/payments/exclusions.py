"""Whether work counts follows from its submission's present state, whoever changed that.

Work is left out while it is rejected, returned, screened out, or unpaid and asked to be returned.
Someone who withdraws from one wave of a study withdraws from them all.
"""

from django.db.models import Q, QuerySet

from surveys.models import Action, LedgerEntry, Participation, Study, Submission, Trial
from surveys.payments.stages import Stage, staged

Kind = LedgerEntry.Kind
RETURNED = "Withdrew by returning the study"
SCREENED_OUT = "Screened out on the marketplace's site"
PREFIXES: dict[str, str] = {Kind.REJECT: "Rejected", Kind.REQUEST_RETURN: "Asked to return"}
ELSEWHERE = {kind: f"{prefix} on the marketplace's site" for kind, prefix in PREFIXES.items()}
ACTOR = "evalsite"


def follow_submissions(study: Study, origin: str) -> None:
    """Bring the trials' exclusions in line. Call in the transaction that changed a submission.

    Only a withdrawal replaces a reason of the researcher's own, and nothing replaces an erasure.
    """
    for wave in study.waves:
        _follow_in(wave, origin)


def _follow_in(study: Study, origin: str) -> None:
    wanted = reasons_to_exclude(study, origin)
    decisions = _decisions(study, origin).values_list("kind", "message")
    derived = {RETURNED, SCREENED_OUT, *ELSEWHERE.values(), *(_why(*each) for each in decisions)}
    withdrawn = [trial for trial, reason in wanted.items() if reason == RETURNED]
    trials = Trial.objects.of(study, origin).filter(
        Q(excluded_reason__in=derived) | Q(excluded_reason="", pk__in=wanted) | Q(pk__in=withdrawn)
    )
    for trial in trials.exclude(excluded_reason=Participation.Status.WITHDRAWN):
        if (reason := wanted.get(trial.pk, "")) == trial.excluded_reason:
            continue
        study.lock()  # Another wave's submission may have brought us here.
        unchanged = Trial.objects.filter(pk=trial.pk, excluded_reason=trial.excluded_reason)
        if unchanged.update(excluded_reason=reason) and not reason:
            Action.objects.create(
                study=study,
                origin=origin,
                submission=Submission.objects.filter(participation__trials=trial).first(),
                actor=ACTOR,
                text=f"included {trial.subject()} again, as the decision no longer stands",
            )


def reasons_to_exclude(study: Study, origin: str) -> dict[int, str]:
    """By trial. A chat between two workers stays out while either of them does."""
    if not (reasons := _reasons_by_sitting(study, origin)):
        return {}
    found: dict[int, str] = {}
    for worker in ("participation", "showings__seat__dialogue__seats__participation"):
        rows = Trial.objects.filter(**{f"{worker}__in": reasons}).values_list("pk", worker)
        for trial, sitting in rows:
            if trial not in found or reasons[sitting] == RETURNED:
                found[trial] = reasons[sitting]
    return found


def _reasons_by_sitting(study: Study, origin: str) -> dict[int, str]:
    standing = _decisions(study, origin).exclude(status=LedgerEntry.Status.FAILED)
    messages = {(each.submission_id, each.kind): each.message for each in standing}
    unsent = {each.submission_id for each in standing if each.status in LedgerEntry.UNFINISHED}
    everyone = Submission.objects.filter(participation__study=study, participation__origin=origin)
    doubtful = everyone.filter(
        Q(status=Submission.Status.REJECTED) | Q(return_requested=True) | Q(pk__in=unsent)
    )
    reasons = {}
    for each in staged(doubtful):
        if each.stage == Stage.REJECTED:
            kind = Kind.REJECT
        elif each.stage not in (Stage.PAYING, Stage.PAID):
            kind = Kind.REQUEST_RETURN
        else:
            continue
        message = messages.get((each.pk, kind))
        reasons[each.participation_id] = ELSEWHERE[kind] if message is None else _why(kind, message)
    screened = everyone.filter(status=Submission.Status.SCREENED_OUT)
    reasons |= dict.fromkeys(screened.values_list("participation", flat=True), SCREENED_OUT)
    withdrawn = everyone.filter(Submission.WITHDREW).values_list("participation", flat=True)
    return reasons | dict.fromkeys([*withdrawn, *_withdrawn_elsewhere(study, origin)], RETURNED)


def _withdrawn_elsewhere(study: Study, origin: str) -> list[int]:
    """A return that we asked for, or that came before consent, concerns its own wave alone."""
    if not (others := [wave for wave in study.waves if wave != study]):
        return []
    returned = Submission.objects.filter(
        Submission.WITHDREW,
        Q(participation__status=Participation.Status.FINISHED)
        | Q(participation__reason="returned"),
        return_requested=False,
        participation__study__in=others,
        participation__origin=origin,
        participation__consented_at__isnull=False,
    )
    theirs = study.participations.filter(origin=origin, rater__in=returned.values("rater"))
    return list(theirs.values_list("pk", flat=True))


def _decisions(study: Study, origin: str) -> QuerySet[LedgerEntry]:
    return LedgerEntry.objects.filter(
        kind__in=PREFIXES, posting__recruitment__study=study, posting__recruitment__origin=origin
    )


def _why(kind: str, message: str) -> str:
    return f"{PREFIXES[kind]}: {message}"
