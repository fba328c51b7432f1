"""The list of studies, and the settings of one."""

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from chatbots.errors import UserError
from evalsite.console.pages import attachment, go, paged, seen_by, study_url, study_view
from surveys.chat.breaker import reset_all
from surveys.models import Breaker, Look, Origin, Study, Trial
from surveys.models.trial import ARM
from surveys.recruiting.offer import advice_on_status
from surveys.sitting.waves import WavePlaces
from surveys.studies.attachments import attachments_of
from surveys.studies.erasure import erase, find_person
from surveys.studies.lifecycle import clone_study, file_text, set_status

STATUS_MESSAGES: dict[str, str] = {
    Study.Status.OPEN: "The study lets workers in again.",
    Study.Status.PAUSED: "The study is paused. Workers who have begun can finish.",
    Study.Status.CLOSED: "The study is closed. Workers who have begun can finish.",
}


@require_GET
def study_list(request: HttpRequest) -> HttpResponse:
    page = paged(request, Study.objects.order_by("-created_at"))
    studies = list(page)
    rated = Trial.objects.counted().rated().filter(participation__study__in=studies).order_by()
    by_origin = rated.values_list("participation__study", "participation__origin")
    counts = by_origin.annotate(count=Count(ARM))
    done = {(study, origin): count for study, origin, count in counts}
    tripped = Breaker.objects.filter(arm__study__in=studies).exclude(tripped_at=None)
    held = set(tripped.values_list("arm__study", flat=True))
    looks = Look.objects.filter(study__in=studies, origin=Origin.LIVE)
    ended = {look.study_id for look in looks if look.ends_study}
    rows = [
        {
            "study": study,
            "status": study.status_in_words(is_held=study.pk in held, has_ended=study.pk in ended),
            "quota": _live_quota(study),
            "done": {origin: done.get((study.pk, origin), 0) for origin in Origin.values},
        }
        for study in studies
    ]
    context = {"page": page, "rows": rows, "section": "studies"}
    return render(request, "console/studies.html", context)


def _live_quota(study: Study) -> int:
    if study.follows_id:
        return sum(WavePlaces(study, Origin.LIVE).quotas().values())
    return sum(map(study.protocol.quota, study.protocol.bots))


@require_POST
@study_view
def change_status(request: HttpRequest, study: Study) -> HttpResponse:
    status = request.POST.get("status", "")
    if status not in STATUS_MESSAGES:
        raise UserError(f"A study is one of: {', '.join(STATUS_MESSAGES)}.")
    study = set_status(study, status, seen_by(request))
    for advice in advice_on_status(study):
        messages.warning(request, advice)
    held = "Your own pause has ended, but a failing bot still pauses the study."
    return go(request, study_url(study), held if study.is_held_by_bot else STATUS_MESSAGES[status])


@require_POST
@study_view
def end_bot_pause(request: HttpRequest, study: Study) -> HttpResponse:
    reset_all(study, request.user.get_username())
    done = "The study no longer waits for its bots. It pauses again if one keeps failing."
    return go(request, study_url(study), done)


@require_POST
@study_view
def clone(request: HttpRequest, study: Study) -> HttpResponse:
    copy = clone_study(study, request.POST.get("name", "").strip(), seen_by(request))
    return go(request, study_url(copy), f"This is a copy of {study.name}, without its dialogues.")


@require_GET
@study_view
def download_file(request: HttpRequest, study: Study) -> HttpResponse:
    return attachment(f"{study.name}.toml", "application/toml", file_text(study))


@require_GET
@study_view
def download_attachment(request: HttpRequest, study: Study) -> HttpResponse:
    if (file := attachments_of(study).get(request.GET.get("path", ""))) is None:
        raise Http404
    return attachment(file.filename, "application/octet-stream", file.content)


@require_POST
@study_view
def erase_participant(request: HttpRequest, study: Study) -> HttpResponse:
    person = find_person(study, request.POST.get("who", ""))
    if request.POST.get("confirm") != person.rater:
        return render(request, "console/_erase.html", {"study": study, "person": person})
    erase(person, request.user.get_username(), seen_by(request))
    done = f"Erased {person.rater}. Earlier backups, exports and reports still hold their data."
    return go(request, study_url(study, "settings"), f"{done} {person.reach()}".strip())
