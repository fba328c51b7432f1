"""The transcript browser."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from chatbots.self_assessment.availability import unavailable_reason
from chatbots.self_assessment.detector import load_detector
from evalsite.console.chats.transcripts import (
    belief_grid,
    exclusion_facts,
    read_transcripts,
    suspicions,
)
from evalsite.console.masking import mask_for
from evalsite.console.pages import (
    PAGE_SIZE,
    chosen_origin,
    paged,
    render_study,
    seen_by,
    study_view,
)
from surveys.models import Answer, Dialogue, Flag, ReplyJob, Study, Trial
from surveys.models.trial import exclusion_of_dialogue
from surveys.payments import review
from surveys.studies.disagreement import Disagreement, disagreements
from surveys.studies.erasure import is_erased
from surveys.studies.search import search_dialogues

MARKS = {
    "flagged": Q(is_flagged=True),
    "excluded": Q(has_exclusion=True),
    "fallback": Q(is_fallback=True),
    "bot_error": Q(Exists(ReplyJob.objects.filter(dialogue=OuterRef("pk")).exclude(errors=[]))),
}


class Filters(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=200)
    bot = forms.ChoiceField(required=False)
    status = forms.ChoiceField(required=False, choices=[("", "Any"), *Dialogue.Status.choices])
    mark = forms.ChoiceField(
        label="Marked",
        required=False,
        choices=[("", "Any"), *((mark, mark.replace("_", " ").capitalize()) for mark in MARKS)],
    )
    order = forms.ChoiceField(
        required=False, choices=[("", "Newest first"), ("disagreement", "Most disagreement")]
    )

    def __init__(self, study: Study, request: HttpRequest) -> None:
        super().__init__(request.GET, label_suffix="")
        self.study, self.mask = study, mask_for(request)
        self.matches: dict[int, str] = {}  # For each dialogue found, the text that fits best.
        self.disputed: dict[int, Disagreement] = {}  # Only if that is the order.
        bots = [(bot, bot) for bot in study.protocol.bots]
        self.fields["bot"] = forms.ChoiceField(required=False, choices=[("", "Any"), *bots])

    def listed(self, origin: str) -> list[int]:
        """The ids of the dialogues that pass, in their order."""
        if not self.is_valid():
            return []
        wanted, dialogues = self.cleaned_data, _browsable(self.study, origin)
        if wanted["bot"]:
            dialogues = dialogues.filter(arm__name=wanted["bot"])
        if wanted["status"]:
            dialogues = dialogues.filter(status=wanted["status"])
        ids = list(dialogues.filter(MARKS.get(wanted["mark"], Q())).values_list("pk", flat=True))
        if wanted["q"]:
            self.matches = search_dialogues(self.study, wanted["q"], self.mask)
            ids = [pk for pk in ids if pk in self.matches]
        if wanted["order"]:
            self.disputed = disagreements(self.study, origin)
            return list(filter(set(ids).__contains__, self.disputed))
        return ids


def _browsable(study: Study, origin: str) -> QuerySet[Dialogue]:
    trials = Trial.objects.of(study, origin).filter(showings__seat__dialogue=OuterRef("pk"))
    dialogues = study.dialogues.filter(origin__in=(origin, "")).annotate(
        is_flagged=Exists(trials.filter(participation__in=Flag.objects.values("participation"))),
        has_exclusion=Exists(trials.exclude(excluded_reason="")),
        exclusion=exclusion_of_dialogue(),
    )
    return dialogues.order_by("-pk")


@require_GET
@study_view
def dialogue_list(request: HttpRequest, study: Study) -> HttpResponse:
    origin, filters = chosen_origin(request, study), Filters(study, request)
    questions = study.protocol.questions_about("partner")
    ratings = [each.name for each in questions if each.type in ("scale", "slider")][:3]
    answers = Answer.objects.filter(question__in=ratings, participation__origin=origin)
    page = paged(request, filters.listed(origin))
    dialogues = _browsable(study, origin).select_related("arm")
    by_id = dialogues.prefetch_related("messages", Prefetch("seats__answers", answers)).in_bulk(
        page
    )
    context = {
        "origin": origin,
        "filters": filters,
        "is_filtered": filters.has_changed(),
        "page": page,
        "ratings": ratings,
        "rows": [_row(by_id[pk], ratings, filters) for pk in page],
        "detector_is_off": unavailable_reason(),
    }
    return render_study(request, study, "console/dialogues.html", context, tab="dialogues")


def _row(dialogue: Dialogue, ratings: list[str], filters: Filters) -> dict[str, Any]:
    texts = [message.text for message in dialogue.messages.all()]
    seats = [] if is_erased(dialogue) else dialogue.seats.all()
    answers = [answer for seat in seats for answer in seat.answers.all()]
    excerpt = filters.matches.get(dialogue.pk) or " / ".join(texts[:2])
    return {
        "dialogue": dialogue,
        # The page cuts it short, and half of an id could no longer be recognised.
        "excerpt": filters.mask(excerpt) if filters.mask else excerpt,
        "disagreement": filters.disputed.get(dialogue.pk),
        "ratings": [(name, [a.value for a in answers if a.question == name]) for name in ratings],
    }


@require_GET
@study_view
def suspect_counts(request: HttpRequest, study: Study) -> HttpResponse:
    """Fills a column of the list once it is on screen, since the detector takes its time."""
    ids = [each for each in request.GET.getlist("id") if each.isdecimal() and len(each) < 19]
    transcripts = read_transcripts(study.dialogues.filter(pk__in=ids[:PAGE_SIZE]))
    counts = [
        (transcript.dialogue.pk, len(suspects))
        for transcript, suspects in zip(transcripts, suspicions(transcripts), strict=True)
    ]
    context = {"counts": counts, "statement": load_detector().statement}
    return render(request, "console/_suspect_counts.html", context)


@require_GET
@study_view
def dialogue_detail(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    dialogue = get_object_or_404(study.dialogues, pk=pk)
    origin = dialogue.origin or chosen_origin(request, study)
    filters = Filters(study, request)
    newer, older = _neighbours(filters, origin, pk)
    workers = study.participations.filter(origin=origin)
    transcript = read_transcripts(study.dialogues.filter(pk=pk), workers, filters.mask)[0]
    context = {
        "origin": origin,
        "dialogue": transcript.dialogue,
        "transcript": transcript,
        "failures": dialogue.jobs.exclude(errors=[]),
        "newer": newer,
        "older": older,
        "detector_is_off": unavailable_reason(),
    }
    return render_study(request, study, "console/dialogue.html", context, tab="dialogues")


def _neighbours(filters: Filters, origin: str, pk: int) -> tuple[int | None, int | None]:
    """In the list that led here, which this dialogue may have left since."""
    ids = filters.listed(origin)
    if pk not in ids:
        ids = [pk, *ids] if filters.disputed else sorted([pk, *ids], reverse=True)
    padded, at = [None, *ids, None], ids.index(pk)
    return padded[at], padded[at + 2]


@require_GET
@study_view
def suspect_marks(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    transcripts = read_transcripts(study.dialogues.filter(pk=pk))
    suspects = suspicions(transcripts)[0] if transcripts else {}
    context = {"dialogue_id": pk, "suspects": suspects, "statement": load_detector().statement}
    return render(request, "console/_suspect_marks.html", context)


@require_GET
@study_view
def belief(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    from analysis.metrics.belief import beliefs_and_warning  # Loads pandas and torch.
    from analysis.readers.database import read_dialogue

    dialogue = get_object_or_404(study.dialogues, pk=pk)
    beliefs, warning = (
        ([], "") if is_erased(dialogue) else beliefs_and_warning(read_dialogue(dialogue))
    )
    context = {"grids": [belief_grid(each) for each in beliefs], "warning": warning}
    return render(request, "console/_belief.html", context)


@require_POST
@study_view
@transaction.atomic
def change_exclusion(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    study.lock()
    trial = get_object_or_404(Trial, participation__study=study, pk=pk)
    actor = request.user.get_username()
    seen_by(request).check(trial.subject().capitalize(), exclusion_facts(trial))
    if request.POST.get("action") == "include":
        review.include(trial, actor)
        done = "in the report again"
    else:
        review.exclude(trial, request.POST.get("reason", ""), actor)
        done = "excluded from the report"
    messages.success(request, trial.is_said_to_be(done))
    return HttpResponseClientRefresh()
