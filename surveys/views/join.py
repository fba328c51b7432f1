from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from surveys.entry.admission import admit
from surveys.entry.resuming import recall, resumed_path
from surveys.marketplaces.interface import BadArrival, MarketplaceError
from surveys.models import Recruitment, Study, rows
from surveys.recruiting.ping import fingerprint
from surveys.sitting.entry import Refusal, worker_path
from surveys.study_file.language import in_language_of
from surveys.views.work import render_notice, render_preview

PLEASE_RETURN = gettext_noop("Please return it, which carries no penalty.")
SECONDS_IN_LINE = "evalsite.seconds_in_line"  # A key of `request.META`, which the server sets.


@never_cache
@require_GET
def join(request: HttpRequest, key: str) -> HttpResponse:
    recruitment = next(iter(Recruitment.objects.filter(key=key).order_by()), None)
    if recruitment is None:
        text = _("Part of it may be missing. Please open the study again from where you found it.")
        return render_notice(request, _("This link does not work"), text, status=404)
    [recruitment.study] = rows.select(Study, "id", recruitment.study_id)
    if known := recall(request, recruitment):
        return redirect(resumed_path(request, known))
    with in_language_of(recruitment.study.protocol):
        return _let_in(request, recruitment)


def _let_in(request: HttpRequest, recruitment: Recruitment) -> HttpResponse:
    address, waited = request.META.get("REMOTE_ADDR", ""), request.META.get(SECONDS_IN_LINE, 0)
    try:
        participation = admit(recruitment, request.GET.dict(), address, waited)
    except BadArrival as problem:
        return render_notice(request, _("We cannot let you in"), _(str(problem)), status=403)
    except Refusal as refusal:
        text = _(str(refusal))
        if recruitment.via != "link":
            text = f"{text} {_(PLEASE_RETURN)}"
        return render_notice(request, _("You cannot start this study"), text, status=409)
    except MarketplaceError:
        text = _("We could not confirm your place just now. Please reload this page in a minute.")
        return render_notice(request, _("One moment"), text, status=503)
    if participation is None:
        return render_preview(request, recruitment)
    return redirect(worker_path(participation))


@never_cache
def ping(request: HttpRequest) -> HttpResponse:
    return HttpResponse(fingerprint(), content_type="text/plain")
