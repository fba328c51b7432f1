"""What the console's views have in common."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRedirect

from chatbots.errors import UserError
from surveys.lib.seen import Seen
from surveys.models import Origin, Study
from surveys.studies.progress import origins_of

PAGE_SIZE = 25

View = Callable[..., HttpResponse]


def study_view(view: View) -> View:
    """Gives the view the study that its address names."""

    @functools.wraps(view)
    def with_study(request: HttpRequest, name: str, **parts: Any) -> HttpResponse:
        try:
            return view(request, get_object_or_404(Study, name=name), **parts)
        except Http404:
            if request.method != "GET" or "pk" not in parts:
                raise
            return _in_earlier_version(request, view, name, parts)

    return with_study


def _in_earlier_version(
    request: HttpRequest, view: View, name: str, parts: dict[str, Any]
) -> HttpResponse:
    """An edit keeps a study's rows under another name, and older links must still find them."""
    for earlier in Study.objects.filter(name__startswith=f"{name}-replaced-"):
        with suppress(Http404):
            view(request, earlier, **parts)
            path = request.get_full_path().replace(f"/studies/{name}/", f"/studies/{earlier.name}/")
            return go(request, path, f"This belongs to an earlier version of {name}.")
    raise Http404


def origins_in_use(study: Study) -> list[str]:
    used = {*origins_of(study), *study.recruitments.values_list("origin", flat=True)}
    return [origin for origin in Origin.values if origin in used]


def chosen_origin(request: HttpRequest, study: Study) -> str:
    """The origin that the address asks for, or else the one that a report would take."""
    if (origin := request.GET.get("origin")) in Origin.values:
        return origin
    return next(iter(origins_of(study) or origins_in_use(study)), Origin.PILOT.value)


def render_study(
    request: HttpRequest, study: Study, template: str, context: dict[str, Any], *, tab: str = ""
) -> HttpResponse:
    shared = {"study": study, "tab": tab, "origins": origins_in_use(study)}
    if "origin" not in context:
        shared["origin"] = chosen_origin(request, study)
    return render(request, template, {**shared, **context})


def study_url(study: Study, page: str = "overview", origin: str = "") -> str:
    return reverse(f"console:{page}", args=[study.name], query={"origin": origin} if origin else {})


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def go(request: HttpRequest, url: str, message: str = "") -> HttpResponse:
    """Answer a form that worked: load `url` as a whole page, with `message` at its top."""
    if message:
        messages.success(request, message)
    return HttpResponseClientRedirect(url) if is_htmx(request) else redirect(url)


def seen_by(request: HttpRequest) -> Seen:
    """What the form's page showed, as its `{% seen facts %}` tag recorded it."""
    return Seen(request.POST.get("seen", ""))


def paged(request: HttpRequest, rows: Any, key: str = "page") -> Page:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get(key))


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    """The form's values. Its faults are raised as a user's mistake, each under its label."""
    if form.is_valid():
        return form.cleaned_data
    faults = [f"{field.label}: {error}" for field in form for error in field.errors]
    raise UserError("\n".join([*faults, *map(str, form.non_field_errors())]))


def attachment(filename: str, content_type: str, content: bytes | str) -> HttpResponse:
    disposition = content_disposition_header(True, filename)
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})
