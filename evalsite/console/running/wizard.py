"""The live wizard's desk, and the review of the wizard's labels."""

import secrets
from dataclasses import replace
from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import reswap, retarget

from chatbots.errors import UserError
from evalsite.console.pages import (
    chosen_origin,
    is_htmx,
    paged,
    render_study,
    study_url,
    study_view,
)
from surveys.models import Message, Study
from surveys.wizard import desk
from surveys.wizard.answering import Passage

FILTERS = {
    "all": Q(),
    "sound": Q(details__wizard__problem=False),
    "problem": Q(details__wizard__problem=True),
    "not in the bank": Q(details__wizard__answerable=False),
    "corrected": Q(details__wizard__corrections__0__isnull=False),
}


@require_GET
def desks(request: HttpRequest) -> HttpResponse:
    """The first page of someone whose role is wizard."""
    studies = [
        study for study in Study.objects.order_by("-created_at") if study.protocol.has_wizard
    ]
    return render(request, "console/desks.html", {"studies": studies})


@require_GET
@study_view
def labels(request: HttpRequest, study: Study) -> HttpResponse:
    answers = _answers(study).filter(dialogue__origin=chosen_origin(request, study))
    shown = request.GET.get("show", "") if request.GET.get("show") in FILTERS else "all"
    context = {
        "page": paged(request, _with_neighbours(answers.filter(FILTERS[shown]))),
        "counts": _counts(answers),
        "shown": shown,
    }
    return render_study(request, study, "console/wizard_labels.html", context, tab="wizard")


def _counts(answers: QuerySet[Message]) -> dict[str, int]:
    counts = answers.aggregate(
        **{f"n{index}": Count("pk", filter=rule) for index, rule in enumerate(FILTERS.values())}
    )
    return dict(zip(FILTERS, counts.values(), strict=True))


@require_POST
@study_view
def relabel(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    message = get_object_or_404(_with_neighbours(_answers(study)), pk=pk)
    if request.POST.get("problem") not in ("0", "1"):
        raise UserError("Choose whether the answer was sound or a problem.")
    desk.correct_label(message, problem=request.POST["problem"] == "1")
    origin = message.dialogue.origin
    if not is_htmx(request):
        return redirect(study_url(study, "wizard", origin))
    counts = _counts(_answers(study).filter(dialogue__origin=origin))
    context = {"study": study, "message": message, "new_counts": counts}
    return render(request, "console/_wizard_label.html", context)


@require_GET
@study_view
def live(request: HttpRequest, study: Study) -> HttpResponse:
    _answers(study)
    context = {"desk": secrets.token_hex(4)}
    return render_study(request, study, "console/wizard_live.html", context, tab="wizard")


@require_POST
@study_view
def poll(request: HttpRequest, study: Study) -> HttpResponse:
    """Says that the wizard is here. A question on show is left alone, with what is being typed."""
    desk.report_in(study.pk, request.POST.get("desk", ""))
    on_show = request.POST.get("job", "")
    context = _desk(study, on_show)
    question = context["question"]
    if request.POST.get("job") == (str(question.job.pk) if question else ""):
        return reswap(render(request, "console/_wizard_clock.html", context), "none")
    if on_show.isdecimal() and len(on_show) < 19:
        context["missed"] = desk.why_gone(study, int(on_show))
        context["unsent"] = request.POST.get("text", "").strip()
    return render(request, "console/_wizard_question.html", context)


@require_POST
@study_view
def leave(request: HttpRequest, study: Study) -> HttpResponse:
    desk.leave_desk(study, request.POST.get("desk", ""))
    return HttpResponse()


@require_POST
@study_view
def answer(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    question = desk.find_question(study, pk)
    desk.send(
        question, _chosen(question, request.POST.get("send", ""), request.POST.get("text", ""))
    )
    if not is_htmx(request):
        return redirect("console:wizard_live", study.name)
    context = {**_desk(study), "answered_origin": question.job.dialogue.origin}
    return retarget(render(request, "console/_wizard_question.html", context), "#desk")


def _chosen(question: desk.OpenQuestion, button: str, text: str) -> Passage:
    if button in ("typed-sound", "typed-problem"):
        return desk.typed_passage(text, problem=button == "typed-problem")
    # A wizard who sends a passage from the bank judges it right, whatever the matcher thought.
    offered = {f"bank-{i}": replace(p, problem=False) for i, p in enumerate(question.advice.bank)}
    offered |= {f"distractor-{i}": p for i, p in enumerate(question.advice.distractors)}
    if button not in offered:
        raise UserError("Choose one of the passages, or type an answer.")
    return offered[button]


def _desk(study: Study, on_show: str = "") -> dict[str, Any]:
    jobs = sorted(desk.waiting_jobs(study), key=lambda job: str(job.pk) != on_show)
    question = desk.open_question(jobs[0]) if jobs else None
    return {"study": study, "question": question, "others": len(jobs) - 1}


def _answers(study: Study) -> QuerySet[Message]:
    if not study.protocol.has_wizard:
        raise Http404
    return desk.wizard_answers(study)


def _with_neighbours(answers: QuerySet[Message]) -> QuerySet[Message]:
    def neighbour(step: int) -> Subquery:
        place = {"dialogue": OuterRef("dialogue"), "position": OuterRef("position") + step}
        return Subquery(Message.objects.filter(**place).values("text"))

    annotated = answers.annotate(question=neighbour(-1), follow_up=neighbour(1))
    return annotated.select_related("dialogue__arm").order_by("-pk")


urlpatterns = [
    path("", labels, name="wizard"),
    path("labels/<int:pk>/", relabel, name="wizard_relabel"),
    path("live/", live, name="wizard_live"),
    path("live/poll/", poll, name="wizard_poll"),
    path("live/leave/", leave, name="wizard_leave"),
    path("live/<int:pk>/", answer, name="wizard_answer"),
]
