"""Posting places, and steering what has been posted."""

from dataclasses import dataclass

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_GET, require_POST

from chatbots.errors import UserError
from evalsite.console.confirming import Terms, report_back
from evalsite.console.pages import (
    attachment,
    chosen_origin,
    cleaned,
    go,
    paged,
    render_study,
    seen_by,
    study_url,
    study_view,
)
from surveys.lib.seen import Facts
from surveys.marketplaces.money import minor_units, show_money
from surveys.marketplaces.recruiters import RECRUITERS, recruiter_class, recruiter_for
from surveys.models import Origin, Recruitment, Study
from surveys.payments import standing
from surveys.payments.budget import cap_of, currency_of, set_budget
from surveys.recruiting import posting
from surveys.recruiting.invitations import invitation_list
from surveys.recruiting.mismatches import mismatches
from surveys.recruiting.offer import Offer, advice_on_places, offer_of
from surveys.recruiting.preflight import preflight
from surveys.recruiting.proposal import propose
from surveys.recruiting.sync import sync
from surveys.sitting.demand import usable

CHANGES = {
    "pause": (posting.pause, "Paused. Workers who have begun can finish."),
    "resume": (posting.resume, ""),
    "stop": (posting.stop, "Stopped. Workers who have begun can finish."),
    "sync": (lambda recruitment, actor, seen: sync(recruitment), "Synced."),
}


@dataclass(frozen=True)
class Card:
    """One recruitment, as the page shows it."""

    recruitment: Recruitment
    offer: Offer

    @property
    def is_stopped(self) -> bool:
        return self.recruitment.status == Recruitment.Status.STOPPED

    @property
    def usable(self) -> int:
        return usable(self.recruitment).count()

    @property
    def facts(self) -> Facts:
        return posting.facts_of(self.recruitment)

    @property
    def instructions(self) -> list[tuple[str, str, str]]:
        """Each line in three parts, of which the second is the address to hand out, or empty."""
        recruiter = recruiter_for(self.recruitment)
        lines = [] if self.is_stopped else recruiter.instructions()
        return [line.partition(recruiter.study_url()) for line in lines]


def ways() -> dict[str, dict[str, str]]:
    """The choices of the form. Each value names a recruiter, its endpoint and the data's origin."""
    pilot, live = {"link manual pilot": "A link for colleagues"}, {}
    for via in RECRUITERS:
        for endpoint, label in recruiter_class(via).endpoints.items():
            if endpoint in (Recruitment.Endpoint.LOCAL, Recruitment.Endpoint.SANDBOX):
                pilot[f"{via} {endpoint} pilot"] = label
            else:
                live[f"{via} {endpoint} live"] = label
    return {"Pilot data": pilot, "Live data": live}


class PostForm(forms.Form):
    way = forms.ChoiceField(choices=ways)
    places = forms.IntegerField(
        required=False, min_value=1, widget=forms.NumberInput({"placeholder": "All needed"})
    )
    budget = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "Automatic", "inputmode": "decimal"})
    )
    draft = forms.BooleanField(required=False)


def recruited_origin(request: HttpRequest, study: Study) -> str:
    if request.GET.get("origin") in Origin.values or not study.recruitments.exists():
        return chosen_origin(request, study)
    return standing.default_origin(study)


@require_GET
@study_view
def recruiting_page(request: HttpRequest, study: Study) -> HttpResponse:
    origin = recruited_origin(request, study)
    recruitments = study.recruitments.filter(origin=origin)
    context = {
        "origin": origin,
        "has_recruited": recruitments.exists(),
        "has_ended": study.has_ended_by_rule(origin),
        "cards": _cards(list(recruitments)),
        "advice": advice_on_places(study, origin),
        "budget_facts": _budget_facts(study, origin),
        "books": standing.books(study, origin),
        "mismatches": paged(request, mismatches(study, origin)),
        "unsettled": len(standing.unsettled(study, origin)),
        "form": PostForm(),
    }
    return render_study(request, study, "console/recruiting.html", context, tab="recruiting")


def _cards(recruitments: list[Recruitment]) -> list[Card]:
    """A stopped recruitment stays on the page until its marketplace has confirmed the stop."""
    cards = [Card(each, offer_of(each)) for each in recruitments]
    current = [
        card
        for card in cards
        if not card.is_stopped or card.recruitment.problem or not card.offer.is_met
    ]
    return current or cards[-1:]


def _budget_facts(study: Study, origin: str) -> Facts:
    return {"its amount": show_money(cap_of(study, origin), currency_of(study, origin))}


def _report_offer(
    request: HttpRequest, recruitment: Recruitment, done: str, *, meant_to_open: bool
) -> HttpResponse:
    """The answer is green only if the places now stand as the person meant them to."""
    offer, problems = offer_of(recruitment), recruitment.problem.splitlines()
    if not offer.is_met or (meant_to_open and not offer.is_open):
        problems.insert(0, str(offer))
    url = study_url(recruitment.study, "recruiting", recruitment.origin)
    return report_back(request, url, f"{done} {offer.confirmed}".strip(), problems)


@require_POST
@study_view
def post_places(request: HttpRequest, study: Study) -> HttpResponse:
    asked = cleaned(PostForm(request.POST))
    via, endpoint, origin = asked["way"].split()
    budget = minor_units(asked["budget"]) if asked["budget"] else None
    proposal = propose(study, via, asked["places"], endpoint=endpoint, origin=origin, budget=budget)
    terms = Terms(
        "Save the draft" if asked["draft"] else "Post",
        proposal.money(proposal.total),
        proposal.figures(),
        proposal.is_real,
        identity=(asked, proposal.fingerprint),
    )
    findings = list(preflight(proposal.recruitment))
    blocked = any(finding.blocks for finding in findings)
    if blocked or not terms.are_confirmed(request):
        return terms.ask(request, findings=findings, warnings=proposal.warnings, blocked=blocked)
    recruitment = posting.post(proposal, request.user.get_username(), draft=asked["draft"])
    done = "The draft is saved." if asked["draft"] else "The places are posted."
    return _report_offer(request, recruitment, done, meant_to_open=not asked["draft"])


@require_POST
@study_view
def change_recruitment(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    recruitment = get_object_or_404(study.recruitments, pk=pk)
    if (action := request.POST.get("action", "")) not in CHANGES:
        raise UserError(f"Choose one of: {', '.join(CHANGES)}.")
    change, done = CHANGES[action]
    change(recruitment, request.user.get_username(), seen_by(request))
    return _report_offer(request, recruitment, done, meant_to_open=action == "resume")


@require_GET
@study_view
def invitations(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    text = invitation_list(get_object_or_404(study.recruitments, pk=pk))
    return attachment(f"{study.name}-invitations.csv", "text/csv; charset=utf-8", text)


@require_POST
@study_view
def change_budget(request: HttpRequest, study: Study, origin: str) -> HttpResponse:
    cap = minor_units(request.POST.get("budget", ""))
    seen_by(request).check("The budget", _budget_facts(study, origin))
    set_budget(study, origin, cap, request.user.get_username())
    return go(request, study_url(study, "recruiting", origin), "The budget is set.")
