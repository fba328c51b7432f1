"""The review queue: reading a worker's sitting, and deciding about their pay."""

from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from chatbots.errors import UserError
from evalsite.console.chats.transcripts import read_transcripts
from evalsite.console.confirming import Terms
from evalsite.console.pages import go, paged, render_study, seen_by, study_url, study_view
from evalsite.console.paying.recruiting import recruited_origin
from surveys.marketplaces.interface import REJECTION_CATEGORIES
from surveys.marketplaces.money import decimal_text, minor_units, show_money
from surveys.marketplaces.recruiters import recruiter_for
from surveys.models import LedgerEntry, Study
from surveys.payments import payouts, review, standing
from surveys.payments.budget import OverBudget
from surveys.payments.ledger import outcome_of
from surveys.payments.stages import Stage, facts, payable_by_bonus
from surveys.studies.search import fold

GROUPS = {"unflagged": payouts.plan_unflagged, "owed": payouts.plan_owed}
Kind, Status = LedgerEntry.Kind, LedgerEntry.Status
ORDERS: dict[str, str] = {
    Kind.APPROVE: "the reward",
    Kind.COMPENSATE: "the compensation",
    Kind.BONUS: "the bonus",
    Kind.REJECT: "the rejection",
    Kind.REQUEST_RETURN: "the request to return it",
    Kind.BLOCK: "the block",
    Kind.UNBLOCK: "the end of the block",
}
MOST_NAMED = 10  # The messages travel in a cookie, so a bulk payment names only its first failures.


@require_GET
@study_view
def queue_page(request: HttpRequest, study: Study) -> HttpResponse:
    origin = recruited_origin(request, study)
    everyone = standing.submissions(study, origin)
    counts = dict(everyone.prefetch_related(None).values_list("stage").annotate(Count("pk")))
    search = request.GET.get("q", "").replace("\0", "").strip()
    stage = request.GET.get("stage") if request.GET.get("stage") in Stage.values else Stage.REVIEW
    if search:
        names = everyone.prefetch_related(None).values_list("pk", "code", "rater", "worker_id")
        shown = everyone.filter(
            pk__in=[pk for pk, *each in names if fold(search) in map(fold, each)]
        )
    else:
        shown = everyone.filter(stage=stage)
    page = paged(request, shown.order_by("-flagged", "pk"))
    context = {
        "origin": origin,
        "search": search,
        "stage": "" if search else stage,
        "stages": [(each, counts.get(each, 0)) for each in Stage] if counts else [],
        "unflagged": standing.unflagged(study, origin).count(),
        "page": page,
        "rows": [(each, Stage(each.stage).label, _concerns(each)) for each in page],
    }
    return render_study(request, study, "console/review.html", context, tab="review")


def _concerns(submission: Any) -> list[str]:
    return [] if submission.stage == Stage.WORKING else standing.concerns(submission)


@require_POST
@study_view
def pay_group(request: HttpRequest, study: Study, origin: str, group: str) -> HttpResponse:
    if group not in GROUPS:
        raise UserError(f"Choose one of: {', '.join(GROUPS)}.")
    queue = study_url(study, "review", origin)
    return _pay(request, GROUPS[group](study, origin), queue, queue)


def _terms(payout: payouts.Payout) -> Terms:
    identity = [(each.key, each.kind, facts(each.submission)) for each in payout.payments]
    return Terms("Pay", payout.money(payout.total), payout.figures(), payout.is_real, identity)


def _pay(request: HttpRequest, payout: payouts.Payout, here: str, onward: str) -> HttpResponse:
    if not payout.payments:
        raise UserError(" ".join(["Nobody here can be paid just now.", *payout.left_out]))
    terms = _terms(payout)
    if not terms.are_confirmed(request):
        return terms.ask(request, warnings=[*payout.notes, *_over_budget(payout)])
    receipt = payouts.pay(payout, request.user.get_username(), seen=seen_by(request))
    if not receipt.entries:
        raise UserError("Nothing was paid, because someone else decided first. Reload the page.")
    summary = str(receipt)
    if len(receipt.entries) == 1:
        summary = f"Submission {receipt.entries[0].submission_id}: {summary}"
    elif receipt.count(Status.FAILED, *LedgerEntry.UNFINISHED):
        messages.warning(request, summary)
    return _report(request, receipt.entries, receipt.problems, summary, here, onward)


def _over_budget(payout: payouts.Payout) -> list[str]:
    try:
        payouts.require_affordable(payout)
    except OverBudget as refusal:
        return [str(refusal)]
    return []


def _report(
    request: HttpRequest,
    orders: list[LedgerEntry],
    problems: list[str],
    done: str,
    here: str,
    onward: str,
) -> HttpResponse:
    """Move on only if these orders went through. Otherwise stay, and say whose did not."""
    troubled = [entry for entry in orders if entry.status not in (Status.DONE, Status.LISTED)]
    for entry in troubled[:MOST_NAMED]:
        messages.warning(request, _describe(entry))
    # Older orders are retried along with these, and a failed look-up leaves no note in the ledger.
    for problem in [each for each in problems if all(each != order.note for order in troubled)]:
        messages.warning(request, problem if troubled else f"An earlier order failed: {problem}")
    return go(request, here) if troubled else go(request, onward, done)


def _describe(entry: LedgerEntry) -> str:
    amount = f" of {show_money(entry.amount, entry.currency)}" if entry.amount else ""
    order = ORDERS.get(entry.kind, "an order") + amount
    return f"Submission {entry.submission_id}, {order}: {outcome_of(entry)}"


@require_GET
@study_view
def submission_page(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    submission = review.get_submission(study, pk)
    worker, recruitment = submission.participation, submission.recruitment
    theirs = study.participations.filter(submission=submission)
    dialogues = study.dialogues.filter(seats__showings__trial__participation__in=theirs)
    in_order = dialogues.order_by("seats__showings__trial", "seats__showings__position")
    forbidden = {}
    if submission.stage == Stage.REVIEW:
        forbidden = recruiter_for(submission.recruitment).forbidden_rejections(submission)
    unfinished = submission.entries.filter(kind__in=ORDERS, status__in=LedgerEntry.UNFINISHED)
    context = {
        "origin": recruitment.origin,
        "submission": submission,
        "stage": Stage(submission.stage).label,
        "concerns": _concerns(submission),
        "transcripts": read_transcripts(in_order, theirs),
        "sitting_answers": worker.answers.about_sitting() if worker else [],
        "next": _next_in_queue(study, submission),
        "facts": facts(submission),
        "unfinished": list(map(_describe, unfinished)),
        "categories": {k: label for k, label in REJECTION_CATEGORIES.items() if k not in forbidden},
        "forbidden_rejections": list(dict.fromkeys(forbidden.values())),
        "rejection_notice": review.rejection_notice(submission),
        "is_our_fault": review.is_our_fault(submission),
        "unrecognisable": review.why_unrecognisable(submission),
        "shortest_rejection": recruiter_for(recruitment).shortest_rejection,
        "can_request_return": review.can_request_return(submission),
    }
    if submission.stage in (Stage.REVIEW, Stage.OWED, Stage.REJECTED):
        try:
            context["reward"] = _terms(payouts.plan_rewards([submission]))
        except UserError as obstacle:
            context["why_unpayable"] = obstacle
    if submission.stage == Stage.REVIEW and payable_by_bonus(submission):
        context["compensation"] = payouts.COMPENSATION
        context["reward_amount"] = decimal_text(submission.posting.reward)
    return render_study(request, study, "console/submission.html", context, tab="review")


def _next_in_queue(study: Study, submission: Any) -> Any:
    others = standing.queue(study, submission.recruitment.origin).exclude(pk=submission.pk)
    later = others.filter(flagged=submission.flagged, pk__gt=submission.pk)
    return later.first() or others.order_by("-flagged", "pk").first()


@require_POST
@study_view
def decide(request: HttpRequest, study: Study, pk: int, decision: str) -> HttpResponse:
    submission, actor = review.get_submission(study, pk), request.user.get_username()
    reason = request.POST.get("reason", "")
    here = reverse("console:submission", args=[study.name, pk])
    onward = study_url(study, "review", submission.recruitment.origin)
    if following := _next_in_queue(study, submission):
        onward = reverse("console:submission", args=[study.name, following.pk])
    seen = seen_by(request)
    # This gives the plainest message. Each action checks again under the budget's lease.
    seen.check(f"Submission {pk}", facts(submission))
    match decision:
        case "approve":
            return _pay(request, payouts.plan_rewards([submission]), here, onward)
        case "bonus":
            amount = minor_units(request.POST.get("amount", ""))
            return _pay(request, payouts.plan_bonus([submission], amount, reason), here, here)
        case "reject":
            category = request.POST.get("category", "")
            problems = review.reject(submission, reason, category, actor, seen)
            kind = "reject"
            done = f"Submission {pk} is rejected. {review.rejection_notice(submission)}".strip()
        case "return":
            problems = review.request_return(submission, reason, actor, seen)
            kind, done = "request_return", f"The worker has been asked to return submission {pk}."
        case "block" | "unblock":
            problems = review.block(submission, actor, blocked=decision == "block")
            kind, done, onward = decision, f"The worker is {decision}ed.", here
        case _:
            raise UserError(f"There is no decision {decision!r}.")
    order = submission.entries.filter(kind=kind).latest("pk")
    return _report(request, [order], problems, done, here, onward)
