"""The offer that we want, and the offer that the marketplace has confirmed.

`aim_of` is the one place that decides whether places should be on offer. Syncs steer by it, and
pages and commands explain themselves with it, so a new reason to hold places back is one more
line in `_reason_to_hold`. Both sides come from stored rows, and so read the same after a reload.
"""

from dataclasses import dataclass

from django.template.defaultfilters import pluralize

from surveys.marketplaces.money import show_money
from surveys.models import Breaker, Origin, Posting, Recruitment, Study
from surveys.models.model_costs import ModelCosts
from surveys.payments import ledger
from surveys.payments.budget import cap_of, commitments
from surveys.sitting.demand import outstanding, places_of, sittings_needed, unposted

State, Status = Posting.State, Recruitment.Status
HALTED = (State.DRAFT, State.PAUSED, State.ENDED)


@dataclass(frozen=True)
class Aim:
    state: Posting.State
    reason: str = ""  # Why the places are held back, as a clause that can follow "because".


@dataclass(frozen=True)
class Offer:
    aim: Aim
    confirmed: str  # In whole sentences.
    is_met: bool  # Whether what is confirmed agrees with the aim.

    @property
    def wanted(self) -> str:
        if self.aim.state == State.OPEN:
            return "The places should be on offer."
        return f"The places should be off offer, because {self.aim.reason}."

    @property
    def is_open(self) -> bool:
        return self.is_met and self.aim.state == State.OPEN

    def __str__(self) -> str:
        return f"{self.wanted} {self.confirmed}"


def aim_of(recruitment: Recruitment) -> Aim:
    if recruitment.study.status == Study.Status.CLOSED:
        return Aim(State.ENDED, "the study is closed")
    if recruitment.study.has_ended_by_rule(recruitment.origin):
        return Aim(State.ENDED, "the stopping rule has ended the study")
    if recruitment.status == Status.STOPPED:
        return Aim(State.ENDED, "recruiting is stopped")
    reason = _reason_to_hold(recruitment)
    return Aim(State.PAUSED if reason else State.OPEN, reason)


def _reason_to_hold(recruitment: Recruitment) -> str:
    study, origin = recruitment.study, recruitment.origin
    if recruitment.status == Status.DRAFT:
        return "they are only a draft"
    if recruitment.status == Status.PAUSED:
        return "recruiting is paused"
    if study.status == Study.Status.PAUSED:
        return "the study is paused"
    if origin != Origin.SIMULATED:
        if not sittings_needed(study, origin):
            return "nobody is left to invite" if study.follows_id else "the study's quotas are full"
        # Places were posted for bots that have stopped since, and a marketplace cannot shrink them.
        if study.stopped_bots(origin) and places_of(study, origin).unpromised() <= 0:
            return "those under way are enough for the bots that are still running"
        if breaker := Breaker.objects.pausing(study).first():
            return f"the bot {breaker.arm} is failing"
        if not ModelCosts(study).admits_another:
            return "the budget for models has no room for another sitting"
    if not outstanding(recruitment):
        return "every place that was posted is filled" if recruitment.wanted else "none are posted"
    return overspending(recruitment)


def overspending(recruitment: Recruitment) -> str:
    """A clause, if the places cost more than the budget: their price can be edited elsewhere."""
    if recruitment.by_hand:
        return ""
    study, origin = recruitment.study, recruitment.origin
    total, cap = commitments(study, origin).certain, cap_of(study, origin)
    if total <= cap:
        return ""
    cost, budget = (show_money(each, recruitment.currency) for each in (total, cap))
    return f"they now cost {cost}, which is more than the budget of {budget}"


def offer_of(recruitment: Recruitment) -> Offer:
    aim = aim_of(recruitment)
    if recruitment.via == Recruitment.Via.LINK:
        is_open = aim.state == State.OPEN
        return Offer(aim, f"The link admits {'workers' if is_open else 'nobody new'}.", True)
    if recruitment.by_hand:
        return _without_token(recruitment, aim)
    return _on_marketplace(recruitment, aim)


def _without_token(recruitment: Recruitment, aim: Aim) -> Offer:
    name = recruitment.get_via_display()
    blind = f"Without a token, evalsite can neither see nor change what {name} offers."
    if aim.state == State.OPEN:
        return Offer(aim, f"{blind} Make sure that the study is running there.", True)
    verb = "Stop" if aim.state == State.ENDED else "Pause"
    text = f"{blind} {verb} the study there too, if you have not."
    if recruitment.status != Status.OPEN or outstanding(recruitment):
        text += " Anyone whom it still sends is turned away."
    return Offer(aim, text, False)


def _on_marketplace(recruitment: Recruitment, aim: Aim) -> Offer:
    name, postings = recruitment.get_via_display(), list(recruitment.postings.all())
    offered = sum(each.free for each in postings if each.confirmed_state == State.OPEN)
    on_order = ledger.places_on_order(recruitment).exists()
    if any(each.confirmed_state != State.NEW for each in postings):
        verb = pluralize(offered, "is,are")
        confirmed = f"{name} last confirmed that {_places(offered)} {verb} on offer."
    else:
        confirmed = f"{name} has not confirmed any places."

    if aim.state != State.OPEN:
        if on_order or any(State.OPEN in (each.state, each.confirmed_state) for each in postings):
            doubt = f"{name} has not confirmed that, so workers may still be taking places."
            return Offer(aim, f"{doubt} {confirmed}" if offered else doubt, False)
        return Offer(aim, confirmed, True)
    if on_order or any(each.state == State.NEW for each in postings):
        return Offer(aim, f"{confirmed} An order for places has not been confirmed yet.", False)
    if halted := sum(each.free for each in postings if each.confirmed_state in HALTED):
        return Offer(aim, f"{confirmed} It has {_places(halted)} off offer.", False)
    return Offer(aim, confirmed if offered else f"{confirmed} All of them are taken.", True)


def _places(count: int) -> str:
    return f"{count or 'no'} place{pluralize(count)}"


def advice_on_places(study: Study, origin: str = "") -> str:
    """Says so if the quotas need more places than were posted, as after a quota is raised.

    Without `origin` it speaks of live recruiting, or of the pilot if there has been no other.
    """
    recruited = set(study.recruitments.values_list("origin", flat=True)) - {Origin.SIMULATED}
    origin = origin or (Origin.LIVE if Origin.LIVE in recruited else Origin.PILOT)
    if origin not in recruited or study.status == Study.Status.CLOSED:
        return ""
    if (missing := unposted(study, origin)) <= 0:
        return ""
    return (
        f"To fill its quotas, the study needs {missing:,} more {origin} place{pluralize(missing)}. "
        f"Places are not added by themselves: run `recruit post {study.name}`."
    )


def advice_on_status(study: Study) -> list[str]:
    """What the researcher must do by hand for the study's pause or close to take full effect."""
    by_hand = study.recruitments.filter(endpoint=Recruitment.Endpoint.MANUAL)
    offers = map(offer_of, by_hand.exclude(status=Status.STOPPED))
    return [offer.confirmed for offer in offers if not offer.is_met]
