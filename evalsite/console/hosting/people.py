"""Inviting and disabling people, and everyone's own password."""

from axes.utils import reset as end_lockouts
from django import forms
from django.conf import settings
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import reswap, retarget

from chatbots.errors import UserError
from evalsite import accounts
from evalsite.console.pages import cleaned, go, is_htmx, seen_by
from evalsite.console.running.overview import own_address
from surveys.lib.seen import Facts


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=[(role, role) for role in accounts.ROLES])


class InvitationForm(RoleForm):
    name = forms.CharField(max_length=150, validators=[User.username_validator])

    def clean_name(self) -> str:
        user = accounts.named(self.cleaned_data["name"])
        if user.pk:
            raise forms.ValidationError("That name has an account. Its row offers a new link.")
        return user.username


@require_GET
def people_page(request: HttpRequest) -> HttpResponse:
    return _page(request)


def _page(request: HttpRequest, invited: User | None = None) -> HttpResponse:
    context = {
        "section": "people",
        "rows": [{"person": each, "facts": _facts(each)} for each in accounts.people()],
        "roles": accounts.ROLES,
        "invited": invited,
        "link": invited and accounts.invitation_link(invited, own_address(request)),
        "days": settings.PASSWORD_RESET_TIMEOUT // 86400,
    }
    if invited and is_htmx(request):
        response = render(request, "console/_people.html", context)
        return reswap(retarget(response, "#content"), "innerHTML")
    return render(request, "console/people.html", context)


def _facts(person: User) -> Facts:
    return {
        "role": accounts.role_of(person),
        "state": accounts.state_of(person),
        "password": salted_hmac("evalsite.people", person.password, algorithm="sha256").hexdigest(),
    }


@require_POST
@transaction.atomic
def invite(request: HttpRequest) -> HttpResponse:
    asked = cleaned(InvitationForm(request.POST))
    person = User(username=asked["name"])
    accounts.reset(person, is_active=True)
    accounts.set_role(person, asked["role"])
    return _page(request, invited=person)


@require_POST
@transaction.atomic
def change_person(request: HttpRequest, pk: int) -> HttpResponse:
    assert isinstance(request.user, User)
    everyone = User.objects.select_for_update().in_bulk()
    person, actor = get_object_or_404(accounts.people(), pk=pk), everyone[request.user.pk]
    # Two owners who remove each other at the same moment must not both succeed.
    if not actor.is_staff or actor.password != request.user.password:
        raise UserError("Another owner has just changed your account. Reload the page.")
    if person == actor:
        raise UserError("Only another owner can change your account, so that one always remains.")
    seen_by(request).check(f"The account {person.username}", _facts(person))
    action = request.POST.get("action")
    if action == "link":
        accounts.reset(person, is_active=True)
        return _page(request, invited=person)
    if action == "disable":
        accounts.reset(person, is_active=False)
        return go(request, reverse("console:people"), f"{person.username} can no longer log in.")
    role = cleaned(RoleForm(request.POST))["role"]
    accounts.set_role(person, role)
    return go(request, reverse("console:people"), f"{person.username} now has the role {role}.")


@require_http_methods(["GET", "POST"])
@transaction.atomic
def welcome(request: HttpRequest, pk: int, token: str) -> HttpResponse:
    """Looking uses nothing up, since mail programs open links to preview them."""
    person = accounts.people().select_for_update().filter(pk=pk, is_active=True).first()
    if not (person and default_token_generator.check_token(person, token)):
        return render(request, "console/link_used.html", status=410)
    form = SetPasswordForm(person, request.POST or None)
    if not form.is_valid():
        return render(request, "console/password.html", {"form": form, "invited": person})
    login(request, form.save(), "django.contrib.auth.backends.ModelBackend")
    end_lockouts(username=person.username)
    return go(request, reverse("console:studies"), f"From now on, log in as {person.username}.")


@require_http_methods(["GET", "POST"])
def change_password(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    form = PasswordChangeForm(request.user, request.POST or None)
    if not form.is_valid():
        return render(request, "console/password.html", {"form": form})
    update_session_auth_hash(request, form.save())
    done = "Your password has changed, and you are logged out everywhere else."
    return go(request, reverse("console:studies"), done)
