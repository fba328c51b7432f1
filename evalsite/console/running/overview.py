"""A study's first page: live progress, and ways to try it."""

import hashlib
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_POST

from chatbots.bots.spec import BaseSpec
from chatbots.errors import UserError
from evalsite.console.pages import (
    chosen_origin,
    cleaned,
    go,
    origins_in_use,
    render_study,
    study_url,
    study_view,
)
from evalsite.console.running import monitor, rehearsing
from surveys.chat.bot_checks import check_study_bots
from surveys.chat.probes import explain_pause
from surveys.models import Origin, Recruitment, Study
from surveys.models.model_costs import NO_ROOM, ModelCosts
from surveys.rehearsal import run
from surveys.sitting.entry import enter_preview, worker_path

MOST_WORKERS = 200


class RehearsalForm(forms.Form):
    workers = forms.IntegerField(min_value=1, max_value=MOST_WORKERS)
    via = forms.ChoiceField(choices=Recruitment.Via.choices)


@require_GET
@study_view
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    context = {
        **_live_part(request, study),
        "arms": study.arms.filter(name__in=study.protocol.bots),
        "rehearsal": RehearsalForm(initial={"workers": max(6, len(study.protocol.bots))}),
        "notice": run.NOTICE,
    }
    return render_study(request, study, "console/overview.html", context, tab="overview")


@require_GET
@study_view
def live_progress(request: HttpRequest, study: Study) -> HttpResponse:
    """Sends nothing while nothing changes, which leaves selections and scrolling alone."""
    context = _live_part(request, study)
    if request.GET.get("seen") == context["digest"]:
        return HttpResponse(status=204)
    return render(request, "console/_live.html", {**context, "with_head": True})


def _live_part(request: HttpRequest, study: Study) -> dict[str, Any]:
    """Unless the address names an origin, the page follows the study from pilot to live."""
    origin, origins = chosen_origin(request, study), origins_in_use(study)
    context = {
        "study": study,
        "origin": origin,
        "origins": origins,
        **monitor.figures(study, origin),
    }
    if not request.user.is_staff:  # Errors can quote keys, and actions can name workers.
        context |= {"failed_jobs": [], "last_action": None}
    html = render_to_string("console/_progress.html", {**context, "user": request.user})
    digest = hashlib.sha256(f"{study.status}{explain_pause(study)}{html}".encode()).hexdigest()[:16]
    pinned = origin if request.GET.get("origin") == origin else ""
    return {"study": study, "origin": origin, "pinned": pinned, "progress": html, "digest": digest}


@require_POST
@study_view
def preview(request: HttpRequest, study: Study) -> HttpResponse:
    if not ModelCosts(study).admits_another:
        raise UserError(NO_ROOM)
    arm = study.arms.filter(name=request.POST.get("bot", "")).first()
    return go(request, worker_path(enter_preview(study, arm)))


@require_POST
@study_view
def ping_bots(request: HttpRequest, study: Study) -> HttpResponse:
    if not any(isinstance(partner, BaseSpec) for partner in study.protocol.bots.values()):
        raise UserError("This study has no bot to ask. Preview it instead.")
    checks = list(check_study_bots(study))
    return render(request, "console/_checks.html", {"checks": checks})


@require_POST
@study_view
def start_rehearsal(request: HttpRequest, study: Study) -> HttpResponse:
    asked, actor = cleaned(RehearsalForm(request.POST)), request.user.get_username()
    rehearsing.start(study, asked["workers"], own_address(request), asked["via"], actor)
    message = "The simulated workers are on their way. This page follows them."
    return go(request, study_url(study, origin=Origin.SIMULATED), message)


def own_address(request: HttpRequest) -> str:
    """Where this site is: its public address if it has one, or else where the researcher is."""
    if settings.EVALSITE_URL.startswith("https:"):
        return settings.EVALSITE_URL
    return request.build_absolute_uri("/").rstrip("/")
