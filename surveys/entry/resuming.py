"""Brings a browser that opens a plain link again back to its sitting.

A plain link names nobody, so a cookie does. It is an extra: it is set only after consent, and
without it the visitor simply starts as a newcomer.
"""

from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from surveys.entry.link_limits import link_submission
from surveys.marketplaces.interface import ANONYMOUS
from surveys.models import Participation, Recruitment, Study
from surveys.sitting.entry import TOKEN_LIFETIME, find_by_token, make_token, worker_path
from surveys.study_file.addresses import kept_parameters

COOKIE = "sitting"  # It is sent to that one link alone.
TAB_COOKIE = "consented"  # A copy for the workers' pages, which other tabs may have open.


def plain_link(participation: Participation) -> str:
    """The path of the link that this worker came by, unless their way in names them."""
    is_unnamed = participation.worker_id.startswith(ANONYMOUS) and not participation.follows_id
    if is_unnamed and (found := link_submission(participation)):
        return reverse("join", args=[found.recruitment.key])
    return ""


def resumed_path(request: HttpRequest, known: Participation) -> str:
    """The parameters go along, in case the visitor says that they are someone else."""
    query = urlencode({"notice": "resumed", **_parameters(request, known.study)})
    return f"{worker_path(known)}?{query}"


def newcomer_link(request: HttpRequest, known: Participation) -> str:
    path = plain_link(known)
    return path and f"{path}?{urlencode({'new': 1, **_parameters(request, known.study)})}"


def _parameters(request: HttpRequest, study: Study) -> dict[str, str]:
    return kept_parameters(study.protocol.recruiting.keep_parameters, request.GET.dict())


def remember(request: HttpRequest, response: HttpResponse, participation: Participation) -> None:
    if not (participation.consented_at and (link := plain_link(participation))):
        return
    for name, path in {COOKIE: link, TAB_COOKIE: request.path.rsplit("/", 2)[0]}.items():
        response.set_cookie(
            name,
            make_token(participation),
            max_age=TOKEN_LIFETIME,
            path=path,
            secure=request.is_secure(),
            httponly=True,
            samesite="Lax",
        )


def begun_in_other_tab(request: HttpRequest, visit: Participation) -> Participation | None:
    """The sitting that this browser consented to while this visit's consent page was open.

    A visit that began later was a deliberate new start, or the link would have resumed the other.
    """
    known = None if visit.consented_at else find_by_token(request.COOKIES.get(TAB_COOKIE, ""))
    if known and known.consented_at and visit.entered_at < known.consented_at:
        return known if plain_link(known) == plain_link(visit) else None
    return None


def recall(request: HttpRequest, recruitment: Recruitment) -> Participation | None:
    """The sitting that this browser began, unless the address asks for another person."""
    if request.GET.get("worker", "").strip() or "new" in request.GET:
        return None
    known = find_by_token(request.COOKIES.get(COOKIE, ""))
    came_by = plain_link(known) if known else ""
    return known if came_by == reverse("join", args=[recruitment.key]) else None
