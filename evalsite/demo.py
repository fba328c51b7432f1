"""The demo's routes: the site's, and a link that logs in. Only `demo` makes this the URL table."""

import secrets

from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import include, path
from django.views.decorators.cache import never_cache

from evalsite.accounts import DEMO_NAME, reset

KEY = secrets.token_urlsafe(24)  # New with each run.


@never_cache
def log_in(request: HttpRequest) -> HttpResponse:
    if not secrets.compare_digest(request.GET.get("key", "").encode(), KEY.encode()):
        raise Http404
    login(
        request, User.objects.get(username=DEMO_NAME), "django.contrib.auth.backends.ModelBackend"
    )
    return redirect("console:studies")


def set_account(*, active: bool) -> None:
    """The demo's researcher has no password, and is locked out when the demo is not running."""
    user, _ = User.objects.get_or_create(username=DEMO_NAME)
    user.is_staff = True
    reset(user, is_active=active)


urlpatterns = [
    path("demo-login/", log_in, name="demo_login"),
    path("", include("evalsite.urls")),
]
