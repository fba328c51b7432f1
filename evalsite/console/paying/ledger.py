"""The ledger, the payments that only a person can finish, and the record of who did what."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from chatbots.errors import UserError
from evalsite.console.pages import (
    attachment,
    go,
    paged,
    render_study,
    seen_by,
    study_url,
    study_view,
)
from evalsite.console.paying.recruiting import recruited_origin
from surveys.lib.seen import Seen, fingerprint
from surveys.models import Study
from surveys.payments import settling, standing
from surveys.payments.batches import Batch, batch_ending_at, batches, give_out
from surveys.payments.ledger import entries_of

RECENT_BATCHES = 3  # A payment in an older batch is undone in the table of orders.


@require_GET
@study_view
def ledger_page(request: HttpRequest, study: Study) -> HttpResponse:
    origin = recruited_origin(request, study)
    unsettled = paged(request, standing.unsettled(study, origin), "unsettled")
    entries = paged(request, entries_of(study, origin).reverse(), "entries")
    all_batches = batches(study, origin)[::-1]
    context = {
        "origin": origin,
        "books": standing.books(study, origin),
        "to_pay": [_to_pay(batch) for batch in all_batches if batch.waiting],
        "settled": [
            batch
            for batch in all_batches[:RECENT_BATCHES]
            if not batch.waiting and any(map(settling.can_undo, batch.paid))
        ],
        "unsettled": unsettled,
        "payees": [(each, settling.payee(each.submission)) for each in unsettled],
        "entries": entries,
        "undoable": {entry.pk for entry in entries if settling.can_undo(entry)},
        "actions": paged(request, study.actions.filter(origin=origin).reverse(), "actions"),
    }
    return render_study(request, study, "console/ledger.html", context, tab="ledger")


def _to_pay(batch: Batch) -> dict[str, Any]:
    return {
        "batch": batch,
        "total": sum(entry.amount for entry in batch.waiting),
        "seen": fingerprint(batch.facts),
        "lists": list(settling.payment_lists(batch.waiting)),
    }


@require_GET
@study_view
def payment_list(
    request: HttpRequest, study: Study, origin: str, last: int, filename: str
) -> HttpResponse:
    """The first download fixes what the batch holds. Later payments start the next batch."""
    seen = Seen(request.GET.get("seen", ""))
    batch = give_out(study, origin, last, request.user.get_username(), seen)
    if not batch.waiting:
        raise UserError(f"Batch {batch.number} has been settled, so nothing in it is left to pay.")
    lists = settling.payment_lists(batch.waiting)
    if filename not in lists:
        raise Http404
    name = f"{study.name}-{origin}-batch-{batch.number}-{filename}"
    return attachment(name, "text/plain; charset=utf-8", lists[filename])


@require_POST
@study_view
def settle_listed(request: HttpRequest, study: Study, origin: str, last: int) -> HttpResponse:
    actor, here = request.user.get_username(), study_url(study, "ledger", origin)
    if request.POST.get("verdict") == "undo":
        batch = batch_ending_at(study, origin, last)
        seen_by(request).check(f"Batch {batch.number}", batch.facts)
        settling.undo(list(filter(settling.can_undo, batch.paid)), actor)
        return go(request, here, f"Batch {batch.number} is no longer recorded as paid.")
    batch = settling.settle_batch(study, origin, last, actor, seen_by(request))
    return go(request, here, f"Batch {batch.number} is recorded as paid.")


@require_POST
@study_view
def settle_entry(request: HttpRequest, study: Study, origin: str, pk: int) -> HttpResponse:
    entry = get_object_or_404(entries_of(study, origin), pk=pk)
    verdict = request.POST.get("verdict")
    if verdict == "look up":
        return render(request, "console/_note.html", {"text": settling.evidence(entry)})
    if verdict == "undo":
        settling.undo([entry], request.user.get_username())
        done = f"Entry {pk} is no longer recorded as paid."
        return go(request, study_url(study, "ledger", origin), done)
    if verdict not in ("paid", "not paid"):
        raise UserError("Say whether it was paid or not paid.")
    settling.settle([entry], verdict == "paid", request.user.get_username())
    return go(request, study_url(study, "ledger", origin), f"Entry {pk} is recorded as {verdict}.")
