"""Who has an account, and in which role.

An owner has Django's staff flag. The other roles are Django groups with one permission each.
"""

from django.conf import settings
from django.contrib.auth.models import Group, Permission, User
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from chatbots.errors import UserError

OWNER = "owner"
READ, ANSWER = "surveys.view_study", "surveys.add_message"
GROUPS = {"viewer": READ, "wizard": ANSWER}
ROLES = {
    OWNER: "Can do everything, which includes spending money and reading platform ids",
    "viewer": "Reads studies, dialogues and reports, and sees no platform id or key",
    "wizard": "Has only the wizard's desk",
}
DEMO_NAME = "(demo)"  # No account that a person creates can have this name.


def people() -> QuerySet[User]:
    return User.objects.exclude(username=DEMO_NAME).prefetch_related("groups").order_by("username")


def named(name: str) -> User:
    """The account, or else an unsaved one. Another case is the same name, so that a slip makes no
    second account."""
    name = User.normalize_username(name)
    alike = people().filter(username__iexact=name)
    return alike.filter(username=name).first() or alike.first() or User(username=name)


def role_of(user: User) -> str:
    """Empty for an account that has no role, and so may do nothing."""
    if user.is_staff:
        return OWNER
    return next((group.name for group in user.groups.all() if group.name in GROUPS), "")


def state_of(user: User) -> str:
    if not user.is_active:
        return "disabled"
    return "active" if user.has_usable_password() else "invited"


@transaction.atomic
def refuse_last_owner(user: User) -> None:
    """Guards disabling and demoting. A new password or link is never refused, for recovery."""
    owners = list(people().select_for_update().filter(is_staff=True, is_active=True))
    if user in owners and not any(each != user and each.has_usable_password() for each in owners):
        raise UserError(
            f"{user.username} must stay an owner until another owner can log in. "
            "To end their password and log them out now, make a new link for them."
        )


@transaction.atomic
def set_role(user: User, role: str) -> None:
    if role != OWNER:
        refuse_last_owner(user)
    user.is_staff, user.is_superuser = role == OWNER, user.is_superuser and role == OWNER
    user.save()
    user.groups.set([] if role == OWNER else [_group(role)])


def _group(role: str) -> Group:
    app, codename = GROUPS[role].split(".")
    group, _ = Group.objects.get_or_create(name=role)
    group.permissions.add(Permission.objects.get(content_type__app_label=app, codename=codename))
    return group


@transaction.atomic
def reset(user: User, *, is_active: bool) -> None:
    """Ends the person's password, and with it their sessions and their earlier links."""
    if not is_active:
        refuse_last_owner(user)
    user.is_active = is_active
    user.set_unusable_password()
    user.save()


def invitation_link(user: User, site: str = "") -> str:
    """It works until a password is set, and for PASSWORD_RESET_TIMEOUT at most."""
    path = reverse("console:welcome", args=[user.pk, default_token_generator.make_token(user)])
    return (site or settings.EVALSITE_URL) + path
