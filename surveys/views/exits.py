"""What workers are told about their pay, at the start and at the end."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from surveys.marketplaces.interface import HandBack, Outcome
from surveys.marketplaces.money import minor_units, show_money
from surveys.marketplaces.recruiters import recruiter_for
from surveys.models import LedgerEntry, Participation, Posting, Study, Submission
from surveys.models.recruiting import submission_of
from surveys.payments.stages import EARNING, Stage, staged
from surveys.study_file.addresses import fill_in, placeholders

OUTCOMES: dict[str, Outcome] = {
    Participation.Status.FINISHED: Outcome.FINISHED,
    Participation.Status.DECLINED: Outcome.NO_CONSENT,
    Participation.Status.SCREENED_OUT: Outcome.SCREENED_OUT,
    Participation.Status.FAILED: Outcome.OUR_FAULT,
}
# What a worker is owed, by how the sitting ended. The same holds on every route.
NOT_STARTED = gettext_noop("You have not started the study, so no payment is due.")
RETURNED = gettext_noop("You have returned the study, so no payment is due.")
PAY_BY_OUTCOME = {
    Outcome.FINISHED: gettext_noop(
        "The reward of {reward} is paid once the researcher has reviewed your submission."
    ),
    Outcome.OUR_FAULT: gettext_noop(
        "The full reward of {reward} is due to you, although you could not finish."
    ),
    Outcome.SCREENED_OUT: gettext_noop(
        "No payment is due, because you could not start the paid part of the study."
    ),
    Outcome.UNFINISHED: gettext_noop(
        "No payment is due, because the reward is for finishing the study. "
        "If you think that a fault on our side stopped you, please tell the researcher."
    ),
}
# Once the researcher has decided, the decision is what the page says.
PAY_BY_STAGE: dict[str | None, str] = {
    Stage.PAYING: gettext_noop("The researcher has approved your reward of {reward}."),
    Stage.PAID: gettext_noop("The researcher has approved your reward of {reward}."),
    Stage.REJECTED: gettext_noop(
        "The researcher has reviewed your submission and has not approved the reward."
    ),
}


def describe_end(participation: Participation) -> dict[str, Any]:
    """What the last page says about pay, and where it leads."""
    submission = submission_of(participation)
    return _ways_out(participation, hand_back(participation, submission)) | {
        "has_earned": participation.status in EARNING,
        "pay_due": _describe_pay_due(participation, submission),
    }


def hand_back(participation: Participation, submission: Submission | None) -> HandBack:
    """It goes by the stored status, so no code is shown before the data is safe."""
    if submission is None or participation.is_active or _is_screened_out(submission):
        return HandBack()
    outcome = OUTCOMES.get(participation.status, Outcome.UNFINISHED)
    return recruiter_for(submission.recruitment).hand_back(submission, outcome)


def _is_screened_out(submission: Submission | None) -> bool:
    """The marketplace has then closed the submission, and itself pays anything that is due."""
    return submission is not None and submission.status == Submission.Status.SCREENED_OUT


def _ways_out(participation: Participation, back: HandBack) -> dict[str, Any]:
    """The way back to the platform, and the way on to the study's next part."""
    address = participation.study.protocol.recruiting.next_url
    if address is None or participation.status != Participation.Status.FINISHED:
        return {"hand_back": back}
    own = {"rater": participation.rater, "worker": participation.worker_id, "code": back.code}
    # A site that is given the code hands the worker back itself. Only a HIT needs our own form.
    if "code" in placeholders(address) and not back.form_action:
        back = HandBack()
    return {"hand_back": back, "next_url": fill_in(address, participation.arrival | own)}


def _describe_pay_due(participation: Participation, found: Submission | None) -> str:
    """What the last page says about money. It says nothing in a study without a reward."""
    pay = participation.study.protocol.pay
    reward, currency, stage = minor_units(pay.reward), pay.currency, None
    if found:
        reward, currency = found.posting.reward, found.recruitment.currency
        stage = _stage_once_decided(found)
    if not reward or participation.status == Participation.Status.WITHDRAWN:
        return ""
    if stage in PAY_BY_STAGE:
        text = PAY_BY_STAGE[stage]
    elif _is_screened_out(found) and stage == Stage.LEFT:
        return ""
    elif found and found.has_withdrawn and stage == Stage.LEFT:
        text = RETURNED
    elif participation.consented_at or participation.status in EARNING:
        text = PAY_BY_OUTCOME[OUTCOMES.get(participation.status, Outcome.UNFINISHED)]
    else:
        text = NOT_STARTED
    return _(text).replace("{reward}", show_money(reward, currency))


def _stage_once_decided(submission: Submission) -> str | None:
    """A stage is slow to work out, and most workers see their last page before any decision."""
    is_open = submission.status in (Submission.Status.WORKING, Submission.Status.SUBMITTED)
    if is_open and not LedgerEntry.objects.filter(submission=submission).exists():
        return None
    return staged(Submission.objects.filter(pk=submission.pk)).get().stage


def describe_pay(study: Study, posting: Posting | None = None) -> str:
    """A place pays what it was posted at, whatever the study file has said since."""
    pay = study.protocol.pay
    if not (amount := posting.reward if posting else minor_units(pay.reward)):
        return ""
    reward = show_money(amount, posting.recruitment.currency if posting else pay.currency)
    if pay.minutes == 1:
        return _("It takes about a minute and pays %(reward)s.") % {"reward": reward}
    terms = _("It takes about %(minutes)s minutes and pays %(reward)s.")
    return terms % {"minutes": pay.minutes, "reward": reward}
