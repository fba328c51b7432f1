"""Starting, pausing and stopping recruitment."""

from typing import Any

from django.db import transaction

from chatbots.errors import UserError
from chatbots.words import plural
from surveys.lib.seen import UNSEEN, Facts, Seen
from surveys.marketplaces.recruiters import marketplace_for
from surveys.models import Origin, Recruitment, Study
from surveys.payments import ledger
from surveys.payments.budget import spending
from surveys.recruiting.proposal import Proposal, find_recruitment, propose, require_ready
from surveys.recruiting.sync import sync_with_lease
from surveys.sitting.demand import outstanding, sittings_needed

Status = Recruitment.Status
DEMO_PLACES = 9


def post(proposal: Proposal, actor: str, draft: bool = False) -> Recruitment:
    """Order the places. What could not be done is in the result's `problem`; orders that were
    not refused stay in the ledger, and the next sync carries them out."""
    asked = proposal.recruitment
    study, marketplace = asked.study, marketplace_for(asked)
    if draft and not (marketplace and marketplace.keeps_drafts):
        raise UserError(f"{asked} has no drafts. To look before posting, make a dry run.")
    if draft and asked.pk:
        raise UserError(f"{asked} is published already, so more places cannot be a draft.")
    with spending(study, asked.origin) as lease:
        with lease.within_cap():
            recruitment = find_recruitment(
                study, asked.via, asked.endpoint, asked.origin, asked.site_url, asked.sandbox_url
            )
            if recruitment.wanted != proposal.wanted_before:
                raise UserError("Places were posted meanwhile. Look before adding more.")
            require_ready(recruitment)
            lease.row.update(cap=proposal.cap, **({"is_fixed": True} if proposal.fixes_cap else {}))
            recruitment.wanted += proposal.places
            recruitment.reward, recruitment.fee = proposal.reward, proposal.quote.fee
            if draft:
                recruitment.status = Status.DRAFT
            recruitment.save()
            ledger.order_places(recruitment, proposal.places, actor)
            ledger.record(
                recruitment,
                actor,
                f"posted {plural(proposal.places, 'place')} on {recruitment} for "
                f"{proposal.money(proposal.total)} (budget: {proposal.money(proposal.cap)})",
            )
        sync_with_lease(lease, recruitment, refill=False)
    return recruitment


def pause(recruitment: Recruitment, actor: str, seen: Seen = UNSEEN) -> list[str]:
    """Those who have started may finish. Like the next two, it returns what could not be done."""
    return _change(recruitment, Status.PAUSED, actor, "paused", seen)


def resume(recruitment: Recruitment, actor: str, seen: Seen = UNSEEN) -> list[str]:
    """Publishes a draft, ends a pause, and puts expired places back on offer."""
    return _change(recruitment, Status.OPEN, actor, "opened", seen)


def stop(recruitment: Recruitment, actor: str, seen: Seen = UNSEEN) -> list[str]:
    """For good. The places that nobody took go back to the budget."""
    return _change(recruitment, Status.STOPPED, actor, "stopped", seen)


def facts_of(recruitment: Recruitment) -> Facts:
    """What a page with the three buttons above shows of a recruitment."""
    return {"its status": recruitment.status}


def _change(recruitment: Recruitment, status: str, actor: str, verb: str, seen: Seen) -> list[str]:
    with spending(recruitment.study, recruitment.origin) as lease:
        with transaction.atomic():
            recruitment.refresh_from_db()
            if status != recruitment.status:
                seen.check(str(recruitment), facts_of(recruitment))
                if status not in Recruitment.MOVES.get(recruitment.status, ()):
                    raise UserError(f"{recruitment} cannot be {verb}: it is {recruitment.status}.")
                recruitment.move(status)
                ledger.record(recruitment, actor, f"{verb} {recruitment}")
            if status == Status.OPEN:
                recruitment.postings.update(may_open=True)
        return sync_with_lease(lease, recruitment)


def has_live_postings(study: Study) -> bool:
    """Whether real people may be on their way."""
    running = study.recruitments.exclude(status=Status.STOPPED)
    return running.filter(origin=Origin.LIVE).exists() or (
        running.filter(endpoint=Recruitment.Endpoint.LIVE).exists()
    )


def keep_posted(study: Study, site_url: str, sandbox_url: str) -> Recruitment:
    """For the demo: see that a HIT is on offer in the sandbox, however often it is restarted."""
    way: dict[str, Any] = {"via": "mturk", "endpoint": "local", "origin": Origin.PILOT}
    where: dict[str, Any] = way | {"site_url": site_url, "sandbox_url": sandbox_url}
    recruitment, earlier = find_recruitment(study, **where), study.recruitments.filter(**way)
    earlier.update(sandbox_url=recruitment.sandbox_url)  # It keeps its state on any port.
    if not sittings_needed(study, Origin.PILOT) and (last := earlier.last()):
        return last
    if recruitment.pk and study.status == Study.Status.OPEN:
        resume(recruitment, "demo")
        if recruitment.postings.filter(state="open").exists() and outstanding(recruitment):
            return recruitment
    for stale in earlier.exclude(status=Status.STOPPED):
        stop(stale, "demo")
    return post(propose(study, places=DEMO_PLACES, **where), "demo")
