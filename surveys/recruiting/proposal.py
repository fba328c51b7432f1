"""What a post would cost, worked out before anything is spent."""

import math
import os
import re
from dataclasses import dataclass

from django.conf import settings

from chatbots.errors import UserError
from chatbots.words import plural
from surveys.marketplaces.interface import Quote
from surveys.marketplaces.money import minor_units, show_money
from surveys.marketplaces.recruiters import recruiter_class, recruiter_for
from surveys.models import Origin, Recruitment, Study
from surveys.payments import ledger
from surveys.payments.budget import (
    committed,
    currency_of,
    find_budget,
    margin,
    require_within,
    stated_cap,
)
from surveys.payments.model_budget import explain_model_budget, worst_case
from surveys.recruiting.invitations import unplaced_people
from surveys.recruiting.offer import aim_of
from surveys.sitting.demand import sittings_needed, unposted

Endpoint = Recruitment.Endpoint
DEFAULT_SANDBOX_URL = "http://localhost:8001"
MOST_PLACES = 100_000
PLAY_CENTS_A_MINUTE = 20  # What the sandbox pays for a study that names no reward.


@dataclass(frozen=True)
class Proposal:
    recruitment: Recruitment  # Not saved yet, if it is the first of its kind.
    places: int
    reward: int
    quote: Quote
    cap: int
    fixes_cap: bool
    wanted_before: int
    warnings: tuple[str, ...]

    @property
    def total(self) -> int:
        return self.places * (self.reward + self.quote.fee)

    @property
    def is_real(self) -> bool:
        """Whether it spends real money, and so needs a person's confirmation."""
        play = self.recruitment.endpoint in (Endpoint.LOCAL, Endpoint.SANDBOX)
        return bool(self.total) and not play and self.recruitment.origin != Origin.SIMULATED

    @property
    def fingerprint(self) -> str:
        """For a confirmation form. It changes if the terms do, or once the post is made."""
        return f"{self.wanted_before}+{self.places}:{self.total}:{self.cap}"

    def money(self, minor: int) -> str:
        return show_money(minor, self.recruitment.currency)

    def figures(self) -> dict[str, str]:
        minutes, balance = self.recruitment.study.protocol.pay.minutes, self.quote.balance
        hourly = self.money(self.reward * 60 // minutes)
        return {
            "Where": f"{self.recruitment}, as {self.recruitment.origin} data",
            "Places": f"{self.places:,}",
            "Reward": f"{self.money(self.reward)} each",
            "Hourly pay": f"{hourly} at {plural(minutes, 'minute')} each",
            "Fees": self.money(self.places * self.quote.fee),
            "Total": self.money(self.total),
            "Balance": "not known" if balance is None else self.money(balance),
            "Budget": f"{self.money(self.cap)}, which refills and bonuses never pass",
        }


def propose(
    study: Study,
    via: str,
    places: int | None = None,
    *,
    endpoint: str | None = None,
    origin: str | None = None,
    site_url: str | None = None,
    sandbox_url: str | None = None,
    budget: int | None = None,
) -> Proposal:
    """By default: every place that the study needs and nobody is recruiting for yet."""
    if study.status != Study.Status.OPEN:
        raise UserError(f"The study {study.name!r} is {study.status}, so nobody could take part.")
    recruitment = find_recruitment(study, via, endpoint, origin, site_url, sandbox_url)
    origin = recruitment.origin
    if study.has_ended_by_rule(origin):
        raise UserError(
            f"The stopping rule has ended the {origin} run of {study.name!r}, so it takes no more "
            "workers. To run it again, clone it."
        )
    unplaced = unposted(study, origin)
    if study.follows_id:
        unplaced = min(unplaced, unplaced_people(recruitment))
    if origin != Origin.SIMULATED and not sittings_needed(study, origin):
        raise UserError(
            f"The {origin} quotas of {study.name!r} are full, so it needs no more places. "
            f"For more dialogues, first raise {study.protocol.trial_kind.quota_key}."
        )
    require_ready(recruitment)
    if places is None and unplaced <= 0:
        more = f" For more dialogues, raise {study.protocol.trial_kind.quota_key}."
        raise UserError(
            f"{study.name!r} needs no more {origin} places: see `recruit status {study.name}`."
            + more * (not study.follows_id)
        )
    places = unplaced if places is None else places
    if not 1 <= places <= MOST_PLACES:
        raise UserError(f"Ask for 1 to {MOST_PLACES:,} places.")
    reward = _reward(recruitment)
    quote = recruiter_for(recruitment).quote(places, reward)
    total, already = places * (reward + quote.fee), committed(study, origin)

    stored = find_budget(study, origin)
    cap = stated_cap(stored) if budget is None else budget
    if cap is None:
        cap = max(stored.cap, already + total + margin(places, reward + quote.fee))
    require_within(study, origin, already + total, cap)
    if quote.balance is not None and total > quote.balance:
        cost, balance = (show_money(each, recruitment.currency) for each in (total, quote.balance))
        raise UserError(
            f"That costs {cost} and the balance is {balance}. Add funds, or post fewer."
        )
    warnings = [*quote.notes, *_pay_warnings(recruitment, reward), *explain_model_budget(study)]
    if via == Recruitment.Via.LINK and origin != Origin.SIMULATED:
        warnings += worst_case(study, places)
    if places > unplaced and origin != Origin.SIMULATED:
        warnings.append(
            f"The study needs only {plural(max(0, unplaced), 'more place')}. "
            "Recruiting pauses once its quotas are full."
        )
    return Proposal(
        recruitment,
        places,
        reward,
        quote,
        cap,
        budget is not None,
        recruitment.wanted,
        (*warnings,),
    )


def find_recruitment(
    study: Study,
    via: str,
    endpoint: str | None = None,
    origin: str | None = None,
    site_url: str | None = None,
    sandbox_url: str | None = None,
) -> Recruitment:
    """The running recruitment with these settings, or an unsaved new one."""
    offered = list(recruiter_class(via).endpoints)
    endpoint = (
        endpoint or os.environ.get(f"EVALSITE_{via.upper()}_ENDPOINT") or offered[0]
    ).lower()
    if endpoint not in offered:
        raise UserError(f"{via} has no endpoint {endpoint!r}. Use {' or '.join(offered)}.")
    play = endpoint in (Endpoint.LOCAL, Endpoint.SANDBOX)
    origin = origin or (Origin.PILOT if play else Origin.LIVE)
    if play and origin == Origin.LIVE:
        raise UserError("People in a sandbox never give live data. Choose another endpoint.")
    sandbox_url = sandbox_url or os.environ.get("EVALSITE_SANDBOX_URL") or DEFAULT_SANDBOX_URL
    fields = {
        "via": via,
        "endpoint": endpoint,
        "origin": origin,
        "site_url": _address(site_url or settings.EVALSITE_URL),
        "sandbox_url": _address(sandbox_url) if endpoint == Endpoint.LOCAL else "",
    }
    running = study.recruitments.exclude(status=Recruitment.Status.STOPPED).filter(**fields)
    return running.first() or Recruitment(
        study=study, currency=currency_of(study, origin), **fields
    )


def _address(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?/?", url.strip(), re.I):
        raise UserError(f"{url!r} is not an address such as https://study.example.org (no path).")
    return url.strip().rstrip("/").lower()


def require_ready(recruitment: Recruitment) -> None:
    study = recruitment.study
    if study.protocol.pay.currency != recruitment.currency:
        raise UserError(
            f"{study.name!r} has recruited in {recruitment.currency}, and one budget cannot mix "
            "currencies. Change the currency back, or clone the study."
        )
    if not recruitment.pk:
        return
    if recruitment.status != Recruitment.Status.OPEN:
        raise UserError(
            f"{recruitment} is {'a draft' if recruitment.status == 'draft' else 'paused'}. "
            f"First run `recruit resume {study.name}`, or `recruit stop {study.name}`."
        )
    on_order = ledger.places_on_order(recruitment).exists()
    unpublished = recruitment.postings.filter(state__in=["new", "draft"])
    if not on_order and (recruitment.by_hand or not unpublished):
        return
    if not on_order and (reason := aim_of(recruitment).reason):
        raise UserError(f"The places of an earlier post are still held back, because {reason}.")
    raise UserError(
        f"An earlier post is not complete. `recruit sync {study.name}` completes it, and "
        f"`recruit stop {study.name}` gives it up."
    )


def _reward(recruitment: Recruitment) -> int:
    pay = recruitment.study.protocol.pay
    if pay.reward or recruitment.via == Recruitment.Via.LINK:
        return minor_units(pay.reward)
    if recruitment.is_local:
        return PLAY_CENTS_A_MINUTE * pay.minutes
    raise UserError("The study names no reward. Add one under [pay], as in reward = 2.00.")


def _pay_warnings(recruitment: Recruitment, reward: int) -> list[str]:
    protocol, warnings = recruitment.study.protocol, []
    if shortfall := underpayment(recruitment, reward, protocol.pay.minutes):
        warnings.append(f"The pay is {shortfall}.")
    if not recruitment.by_hand and protocol.recruiting.max_minutes < 2 * protocol.pay.minutes:
        warnings.append("Slow workers will time out. Raise max_minutes under [recruiting].")
    return warnings


def underpayment(recruitment: Recruitment, reward: int, minutes: float) -> str:
    """The end of a sentence, if this reward for this time is below the platform's minimum."""
    currency = recruitment.currency
    minimum = recruiter_for(recruitment).minimum_hourly.get(currency, 0)
    if reward >= (least := math.ceil(minimum * minutes / 60)):
        return ""
    return (
        f"below the minimum of {show_money(minimum, currency)} an hour, "
        f"which takes a reward of {show_money(least, currency)}"
    )
