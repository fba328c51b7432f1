import io
import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client
from django.urls import URLResolver, get_resolver

from tests.support.console import PASSWORD, Console, make_researcher
from tests.support.sitting import Worker
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db

LOGIN = "/console/login/"
# All that anyone may reach. A new route is for researchers until it is listed here.
PUBLIC = {"", "console/login/", "healthz", "readyz", "join/ping/", "join/<key>/", "work/<token>/"}
PUBLIC.add("console/welcome/<int:pk>/<token>/")


def routes(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + str(entry.pattern)
        yield from routes(entry, route) if isinstance(entry, URLResolver) else [route]


def researcher_paths():
    for route in sorted(set(routes()) - PUBLIC):
        named = route.replace("<slug:name>", "trial").replace("<origin:origin>", "pilot")
        yield "/" + re.sub("<[^>]+>", "1", named)


def anonymous(study):
    return Client()


def worker(study):
    visitor = Worker.entering(study).start()
    token = visitor.path.split("/")[2]
    visitor.client.cookies["sessionid"] = token
    return visitor.client


def user_who_is_not_staff(study):
    client = Client()
    client.force_login(User.objects.create_user("guest"))
    return client


def disabled_researcher(study):
    client = Console().client
    User.objects.create_user("successor", password=PASSWORD, is_staff=True)
    call_command("account", "researcher", "--disable", stdout=io.StringIO())
    return client


@pytest.mark.parametrize("visitor", [anonymous, worker, user_who_is_not_staff, disabled_researcher])
def test_every_researcher_route_refuses_outsiders(visitor):
    client = visitor(make_study())
    paths = list(researcher_paths())
    assert len(paths) > 40
    for path in paths:
        for response in (client.get(path), client.post(path)):
            assert response.status_code == 302 and response.url.startswith(LOGIN), path
        fragment = client.get(path, headers={"HX-Request": "true"})
        assert (fragment.status_code, fragment.content) == (403, b""), path


def test_no_route_crashes_on_a_request_that_lacks_its_fields():
    Worker.entering(make_study()).complete()
    for path in researcher_paths():
        if not any(part in path for part in ("report/", "logout", "backup")):
            console = Console()
            for response in (console.get(path), console.post(path)):
                assert response.status_code in (200, 400, 404, 405, 422), path
                assert "no-store" in response["Cache-Control"], path


def test_forms_need_their_csrf_token():
    study, client = make_study(), Client(enforce_csrf_checks=True)
    client.force_login(make_researcher())
    assert client.post("/console/studies/trial/status/", {"status": "closed"}).status_code == 403
    study.refresh_from_db()
    assert study.status == "open"


def test_the_demo_login_is_no_route_of_the_site(client):
    assert not [route for route in routes() if "demo" in route]
    assert client.get("/demo-login/").status_code == 404


def log_in(password=PASSWORD, name="researcher", address="127.0.0.1"):
    return Client(REMOTE_ADDR=address).post(LOGIN, {"username": name, "password": password})


def test_ten_failed_logins_lock_that_address_out_for_a_while():
    make_researcher()
    statuses = [log_in("wrong", name=f"guess{number}").status_code for number in range(10)]
    assert statuses == [200] * 9 + [429]
    assert "Try again in 15 minutes" in log_in().text
    assert log_in(address="127.0.0.2").status_code == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert log_in().status_code == 302


def test_only_staff_can_log_in():
    User.objects.create_user("guest", password=PASSWORD)
    assert "do not match" in log_in(name="guest").text


def test_the_login_page_says_how_to_make_the_first_account(client, monkeypatch):
    assert "evalsite account NAME" in client.get("/", follow=True).text
    monkeypatch.setattr("sys.stdin", io.StringIO(PASSWORD + "\n"))
    call_command("account", "researcher", stdout=io.StringIO())
    assert "evalsite account NAME" not in client.get(LOGIN).text
    assert log_in().url == "/console/"


@pytest.mark.parametrize(
    ("name", "password", "complaint"),
    [
        ("me", "short", "too short"),
        ("me", "password123", "too common"),
        ("(demo)", PASSWORD, "valid"),
    ],
)
def test_an_account_needs_a_fit_name_and_password(monkeypatch, name, password, complaint):
    monkeypatch.setattr("sys.stdin", io.StringIO(password))
    with pytest.raises(CommandError, match=complaint):
        call_command("account", name)
    assert not User.objects.exists()
