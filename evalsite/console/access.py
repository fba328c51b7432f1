"""Who may open which route. One that is not named here is for owners only."""

from typing import Any
from urllib.parse import urlsplit, urlunsplit

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.views import LoginView, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from chatbots.errors import UserError
from evalsite import accounts
from evalsite.console.masking import mask_response
from evalsite.console.pages import is_htmx
from evalsite.middleware import WORKER_PATHS

PREFIX = "/console/"
PUBLIC = {"front", "healthz", "readyz", "demo_login", "console:login", "console:welcome"}
FOR_EVERY_ROLE = {"console:logout", "console:password"}
OPENED_BY = {
    accounts.READ: {
        "console:studies",
        "console:overview",
        "console:progress",
        "console:dialogues",
        "console:dialogue",
        "console:belief",
        "console:suspect_counts",
        "console:suspect_marks",
        "console:report",
        "console:report_summary",
        "console:full_report",
        "console:download_report",
    },
    accounts.ANSWER: {
        "console:desks",
        "console:wizard_live",
        "console:wizard_poll",
        "console:wizard_leave",
        "console:wizard_answer",
    },
}


def may_open(user: User | AnonymousUser, route: str) -> bool:
    if user.is_staff:
        return True
    granted = [routes for permission, routes in OPENED_BY.items() if user.has_perm(permission)]
    return any(route in routes or route in FOR_EVERY_ROLE for routes in granted)


class ConsoleMiddleware(MiddlewareMixin):
    """Guards each route, keeps the console out of caches, and shows a user's mistake in place."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        if request.path_info.startswith(WORKER_PATHS):  # These check the token in their address.
            return None
        route = request.resolver_match.view_name if request.resolver_match else ""
        if route in PUBLIC or may_open(request.user, route):
            return None
        if not may_open(request.user, "console:logout"):
            return _ask_to_log_in(request)
        if route == "console:studies":
            return redirect("console:desks")
        return render(request, "console/forbidden.html", status=403)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not (_is_console(request) and isinstance(error, UserError)):
            return None
        template = "console/_error.html" if is_htmx(request) else "console/error.html"
        return render(request, template, {"error": error}, status=422)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if _is_console(request):
            add_never_cache_headers(response)
            if request.user.is_authenticated and not request.user.is_staff:
                mask_response(response)
        return response


def _is_console(request: HttpRequest) -> bool:
    return request.path_info.startswith(PREFIX)


def _ask_to_log_in(request: HttpRequest) -> HttpResponse:
    if is_htmx(request):
        current = urlsplit(request.headers.get("HX-Current-URL", PREFIX))
        page = urlunsplit(("", "", current.path, current.query, ""))
        return HttpResponseClientRedirect(redirect_to_login(page).url, status=403)
    return redirect_to_login(request.get_full_path() if request.method == "GET" else PREFIX)


class ResearcherForm(AuthenticationForm):
    def confirm_login_allowed(self, user: AbstractBaseUser) -> None:
        if not (isinstance(user, User) and accounts.role_of(user)):
            raise self.get_invalid_login_error()


class Login(LoginView):
    form_class = ResearcherForm
    template_name = "console/login.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        has_accounts = "active" in map(accounts.state_of, accounts.people())
        return super().get_context_data(has_accounts=has_accounts, **context)
