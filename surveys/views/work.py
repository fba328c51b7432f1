"""A worker's one address, which always shows the page that is due."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from surveys.entry import consenting
from surveys.entry.resuming import begun_in_other_tab, newcomer_link, remember, resumed_path
from surveys.models import Participation, Posting, Recruitment, Study
from surveys.models.participation import CONSENT
from surveys.models.recruiting import submission_of
from surveys.sitting.entry import REFUSALS, find_by_token, worker_path
from surveys.sitting.pages.base import PageForm
from surveys.sitting.time_limits import extend_time_limit
from surveys.sitting.waiting_room import seconds_between_asks
from surveys.study_file.language import in_language_of
from surveys.views.exits import describe_end, describe_pay
from surveys.views.forms import open_page, step_name, take_form


@csrf_exempt  # The token in the address is the credential, and no cookie is involved.
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def work(request: HttpRequest, token: str) -> HttpResponse:
    participation = find_by_token(token)
    if participation is None:
        text = _(
            "It is incomplete or has expired. Please open the study again from where you found it."
        )
        return render_notice(request, _("This link does not work"), text, status=404)
    with in_language_of(participation.study.protocol):
        if request.method != "POST":
            return _render_page(request, participation)
        if "clock" in request.POST:
            return _answer_clock(request, participation)
        return _answer_form(request, participation)


def render_preview(request: HttpRequest, recruitment: Recruitment) -> HttpResponse:
    context = _study_context(recruitment.study, recruitment.postings.last())
    return render(request, "surveys/preview.html", context)


def render_notice(request: HttpRequest, heading: str, text: str, status: int = 200) -> HttpResponse:
    return render(request, "notice.html", {"heading": heading, "text": text}, status=status)


def _answer_clock(request: HttpRequest, participation: Participation) -> HttpResponse:
    """The page reports that the worker is active, or asks how much time is left."""
    is_current = request.POST.get("step") == step_name(participation)
    if is_current and request.POST["clock"] == "extend":
        extend_time_limit(participation)
    return JsonResponse(_state(participation))


def _answer_form(request: HttpRequest, participation: Participation) -> HttpResponse:
    if known := begun_in_other_tab(request, participation):
        if request.POST.get("consent") == "no" and known.is_active:
            return _go_to(request, known, f"{worker_path(known)}?notice=agreed_before")
        return _go_to(request, known, resumed_path(request, known))
    with participation.locked() as participation:
        result = take_form(participation, request.POST, request.META.get("REMOTE_ADDR", ""))
    if result.invalid is not None:
        return _render_page(request, participation, result.invalid)
    next_page = f"{request.path}?notice={result.notice}" if result.notice else request.path
    response = _go_to(request, participation, next_page)
    if "consent" in request.POST:
        remember(request, response, participation)
    return response


def _go_to(request: HttpRequest, participation: Participation, address: str) -> HttpResponse:
    if request.accepts("text/html"):
        return redirect(address)
    pause = seconds_between_asks(participation)
    return JsonResponse({**_state(participation), "pause": pause, "next": address})


def _state(participation: Participation) -> dict[str, Any]:
    return {
        "step": step_name(participation),
        "ended": not participation.is_active,
        "seconds_left": participation.seconds_left,
        "final": participation.is_deadline_final,
        "delay_seconds": participation.delay_seconds,
    }


def _render_page(
    request: HttpRequest, participation: Participation, invalid: PageForm | None = None
) -> HttpResponse:
    page = open_page(participation)
    # Only the consent page names the pay.
    submission = submission_of(participation) if participation.is_on(CONSENT) else None
    posting = submission.posting if submission else None
    context = _study_context(participation.study, posting) | {
        "participation": participation,
        "notice": request.GET.get("notice", "") if request.method != "POST" else "",
    }
    if context["notice"] == "resumed":
        context["newcomer_link"] = newcomer_link(request, participation)
    if page:
        form = page.form() if invalid is None else invalid
        context |= {"page": page, "step": step_name(participation, page.name), "form": form}
        context |= page.context()
        if participation.is_active:
            return render(request, page.template, context)
    context |= describe_end(participation) | {
        "may_reopen": consenting.may_reopen(participation),
        "refusal": REFUSALS.get(participation.reason),
    }
    return render(request, "surveys/ended.html", context)


def _study_context(study: Study, posting: Posting | None) -> dict[str, Any]:
    protocol = study.protocol
    return {"protocol": protocol, "kind": protocol.trial_kind, "pay": describe_pay(study, posting)}
