"""What each role reaches and sees, and how people get and lose their accounts."""

import io
import json
import os
import re
import zipfile
import zlib
from base64 import b64decode
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import path
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from chatbots.errors import UserError
from evalsite import accounts, urls
from evalsite.console import masking
from evalsite.console.hosting import people
from evalsite.console.hosting import site as site_pages
from surveys.models import Action, ReplyJob
from surveys.urls import socket_patterns
from tests.evalsite.test_console_access import LOGIN, log_in, researcher_paths
from tests.support.console import PASSWORD, Console, soup_of, text_of
from tests.support.sitting import Worker
from tests.support.studies import RATING, make_study

pytestmark = pytest.mark.django_db

STUDY = "/console/studies/trial/"
OWN = {"/console/logout/", "/console/password/"}
READS = "", "progress/", "dialogues/", "dialogues/suspects/", "dialogues/1/", "dialogues/1/belief/"
READS += "dialogues/1/suspects/", "report/", "report/summary/", "report/full/", "report/download/"
DESK = "wizard/live/", "wizard/live/poll/", "wizard/live/leave/", "wizard/live/1/"
OPEN_TO = {
    "viewer": {*OWN, "/console/", *(STUDY + page for page in READS)},
    "wizard": {*OWN, "/console/desks/", *(STUDY + page for page in DESK)},
}


def console_of(role):
    console, user = Console(), User.objects.create_user(role, password=PASSWORD)
    accounts.set_role(user, role)
    console.client.force_login(user)
    return console


@pytest.mark.django_db(transaction=True)
def test_every_route_and_socket_for_every_role(site):
    """There is no such study, so a route that lets someone in has nothing to act on."""
    paths = sorted(researcher_paths(), key=lambda path: "logout" in path)
    for role in accounts.ROLES:
        client = console_of(role).client
        cookie = {"Cookie": f"sessionid={client.cookies['sessionid'].value}"}
        sockets = {re.sub("<[^>]+>", "1", f"/{each.pattern}") for each in socket_patterns}
        for address in {*sockets, "/console/"} - {"/join/ping/"}:
            target = f"ws{site.url.removeprefix('http')}{address}"
            with pytest.raises(InvalidStatus, match="403"):
                connect(target, origin=site.url, additional_headers=cookie, proxy=None)
        reached = {
            path
            for path in paths
            for response in (client.get(path), client.post(path))
            if response.status_code != 403 and response.get("Location") != "/console/desks/"
        }
        assert reached == OPEN_TO.get(role, {*paths}), role


def test_a_new_route_is_for_owners_wherever_it_is(settings):
    class Routes:
        urlpatterns = [*urls.urlpatterns, path("new/", site_pages.site_page)]

    settings.ROOT_URLCONF = Routes
    assert Client().get("/new/").url.startswith(LOGIN)
    statuses = [console_of(role).get("/new/").status_code for role in accounts.ROLES]
    assert statuses == [200, 403, 403]


def files_in(response):
    """By name. A PDF's text is compressed, and has two bytes for each letter."""
    archive, files = zipfile.ZipFile(io.BytesIO(response.content)), {}
    for name in archive.namelist():
        content = archive.read(name)
        if name.endswith(".pdf"):
            streams = re.findall(rb"stream\n(x.*?)\nendstream", content, re.DOTALL)
            content = re.sub(rb"\0|\)\s\S+\s\(", b"", b"".join(map(zlib.decompress, streams)))
        files[name.split("/")[-1]] = content.decode("latin-1")
    return files


def crawl(console):
    """Every page, part and file that the console offers this person, with its text."""
    due, seen = ["/console/", STUDY + "report/summary/"], {}
    while due:
        if (address := due.pop()) in seen:
            continue
        response = console.client.get(address, follow=True)
        assert response.status_code in (200, 204), address
        if response["Content-Type"] == "application/zip":
            seen[address] = "".join(files_in(response).values())
            continue
        figures = map(b64decode, re.findall(r'svg\+xml;base64,([^"]+)', response.text))
        seen[address], soup = response.text + b"".join(figures).decode(), soup_of(response)
        links = [tag.get("href") or tag["hx-get"] for tag in soup.select("a[href], [hx-get]")]
        due += [link for link in links if link.startswith("/console/")]
        assert {form.get("action", "") for form in soup.select("form")} <= {"", *OWN}, address
    return seen


def test_a_viewer_sees_no_platform_id_or_key(monkeypatch):
    ids = "5f0c1d2e3a4b5c6d7e8f9a0b", "zoe.7@example.org", "job-12345"
    monkeypatch.setenv("EVALSITE_KEY_A", key := "sk-0a1b2c3d4e5f")
    comment = {"name": "comment", "type": "text", "text": "Anything else?", "about": "sitting"}
    study = make_study(personas="none", questions=[RATING, comment])
    for worker_id in ids[:2]:
        worker = Worker.entering(study, worker_id=worker_id, session_id=ids[2]).start()
        worker.chat([f"My id is {worker_id.upper()}.", f"say {key}"]).answer()
        worker.answer(comment=f"请付款{worker_id}, for {ids[2]}")
    ReplyJob.objects.update(errors=["401 from the server: the key sk-0a…5f is wrong"])
    Action.objects.create(study=study, origin="pilot", actor="ada", text="paid Zoe Smith")

    viewer = console_of("viewer")
    seen = crawl(viewer)
    assert {"dialogues", "full", "download"} <= {part for each in seen for part in each.split("/")}
    assert "请付款[hidden], for [hidden]" in "".join(seen.values())
    for address, text in seen.items():
        for secret in (*ids, "sk-0a", "zoe smith", study.pseudonym_key, worker.participation.key):
            assert secret not in text.lower(), (address, secret)
    for query in (ids[0], ids[0][:9], "zoe.7", "0a1b2c"):
        assert "No dialogue matches" in viewer.text("dialogues/", q=query)
        assert query in Console().text("dialogues/", q=query).lower()
    assert "Dialogue" in viewer.text("dialogues/", q=worker.participation.rater).split("Filter")[1]


def test_a_viewer_sees_no_id_in_a_figure_or_in_text_that_was_cut(tmp_path):
    """Two people played the bots, and the file names them by their ids."""
    ids = "5f0c1d2e3a4b5c6d7e8f9a0b", "5f0c1d2e3a4b5c6d7e8f9a0c"
    arguments = json.dumps({"note": f"{'-' * 70}\n{ids[0]}", "to": [f"Dear\n{ids[0]}"]})
    call = {"id": "c", "function": {"name": "pay", "arguments": arguments}}
    chat = [{"role": "user", "content": "Pay me."}, {"role": "assistant", "tool_calls": [call]}]
    chat.append({"role": "assistant", "content": f"Paid {ids[0]} today"})
    records = [{"model": each, "item": "-" * 190 + each, "messages": chat} for each in ids]
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    questions = [RATING, {"name": "wrong", "type": "span"}]
    study = make_study(bots={}, transcripts=str(log), item_column="item", questions=questions)
    for rating in (1, 3, 5):
        worker = Worker.entering(study).start()
        while worker.status == "rating":
            worker.answer(engagingness=rating, **{"m1-wrong": "[[0, 20, 0]]"})

    owner, viewer = Console(), console_of("viewer")
    theirs = files_in(owner.get("report/download/"))
    assert ids[0] in theirs["means.pdf"] and "Paid 5f0c" in theirs["passages.csv"]
    seen = crawl(viewer) | (own := files_in(viewer.get("report/download/")))
    assert [place for place, text in seen.items() if "5f0c" in text] == []
    assert "Paid [hidden]" in own["passages.csv"]
    for table in ("table3.csv", "marked_text.csv"):
        assert re.sub(r"\[hidden \d]", "", own[table]) == re.sub("|".join(ids), "", theirs[table])
    assert ids[0] in owner.get("report/full/").text


def test_the_mask_leaves_ordinary_text_and_images_and_reaches_into_archives():
    bot = {"kind": "openai", "model": "any", "base_url": "http://127.0.0.1:9/v1"}
    study = make_study(bots={"a": {**bot, "extra_body": {"api_key": "abc-123"}}})
    for worker_id in ("console", "7", "panel_0042"):
        kept = {"wave": "wave-01", "ResponseID": f"R_1000{worker_id}"}
        Worker.entering(study, worker_id=worker_id, arrival=kept)
    mask = masking.Mask()
    assert mask("wave-01, R_10007, abc-123") == "wave-01, [hidden], [hidden]"
    ordinary = 'A console for 7, in AUSTRALIANS <img src="data:image/png;base64,/AAAA4AAAAAA+">'
    assert mask(ordinary) == ordinary
    with zipfile.ZipFile(plain := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "id\npanel_0042,A3EXAMPLE9WORKER.")
    masked = zipfile.ZipFile(io.BytesIO(mask.archive(plain.getvalue())))
    assert masked.read("a.csv") == b"id\n[hidden],[hidden]."


def test_the_mask_finds_an_id_however_it_is_written(monkeypatch):
    monkeypatch.setenv("EVALSITE_KEY_A", "sk_live&1")
    study = make_study(returning_workers=True)
    for job, worker_id in enumerate(["panel_0042", "panel_0042", "zoë.müller7", "+49:151/23"]):
        arrival = {"ResponseID": f"R_100{worker_id[0]}"}
        Worker.entering(study, worker_id=worker_id, session_id=job, arrival=arrival)
    spelled = {
        "ID-panel_0042...thanks": "ID-[hidden]...thanks",
        r"panel\_0042 & sk\_live&1": "[hidden] & [hidden]",
        "我是Zoë.Müller7谢谢, sk_live&amp;1": "我是[hidden]谢谢, [hidden]",
        "R_100p came twice": "[hidden] came twice",
        r'"Hi\nzo\u00eb.m\u00fcller7" on +49:151/23': r'"Hi\n[hidden]" on +[hidden]',
        "panel_00421 is nobody": "panel_00421 is nobody",
    }
    mask = masking.Mask()
    assert {text: mask(text) for text in spelled} == spelled


def test_a_wizard_goes_from_the_login_to_the_desk_and_is_offered_nothing_else():
    make_study(personas="none", bots={"everest": {"kind": "wizard", "scenario": "everest"}})
    pages = {"/console/", "/console/desks/", "/console/password/", STUDY + "wizard/live/"}
    wizard = console_of("wizard")
    soups = [soup_of(wizard.client.get(page, follow=True)) for page in pages]
    assert {a["href"] for soup in soups for a in soup.select("a[href^='/']")} == pages
    assert "Waiting for a question" in text_of(wizard.post("wizard/live/poll/", desk="a"))


def link_in(response):
    return soup_of(response).select_one("#link").text.removeprefix("http://testserver")


def choose(link, password=PASSWORD):
    client = Client()
    return client, client.post(link, {"new_password1": password, "new_password2": password})


def change(owner, name, action, **fields):
    return owner.post(
        f"/console/people/{User.objects.get(username=name).pk}/", action=action, **fields
    )


def test_an_invitation_works_once_and_disabling_ends_everything(monkeypatch):
    owner = Console()
    withdrawn = link_in(owner.post("/console/people/invite/", name="bo", role="viewer"))
    assert "has an account" in text_of(
        owner.post("/console/people/invite/", name="BO", role="owner")
    )
    link = link_in(change(owner, "bo", "link"))
    assert choose(withdrawn)[1].status_code == 410
    with monkeypatch.context() as later:
        eighth_day = default_token_generator._now() + timedelta(days=8)
        later.setattr(default_token_generator, "_now", lambda: eighth_day)
        assert Client().get(link).status_code == 410
    assert Client().get(link).status_code == 200
    assert "too short" in choose(link, "short")[1].text
    guest, _ = choose(link)
    assert [guest.get(page).status_code for page in ("/console/", "/console/new/")] == [200, 403]
    assert choose(link, "another long password")[1].status_code == 410

    stale = owner.get("/console/people/")
    change(owner, "bo", "role", role="owner")
    assert guest.get("/console/new/").status_code == 200
    seen = soup_of(stale).select_one("[name=seen]")["value"]
    assert "role was “viewer”" in text_of(change(owner, "bo", "disable", seen=seen))
    change(owner, "bo", "disable")
    assert "do not match" in log_in(name="bo").text
    unused = link_in(change(owner, "bo", "link"))
    assert guest.get("/console/").url.startswith(LOGIN)
    change(owner, "bo", "disable")
    assert choose(unused)[1].status_code == 410
    assert "Only another owner" in text_of(change(owner, "researcher", "disable"))


@pytest.mark.parametrize("action", [{"action": "disable"}, {"action": "role", "role": "viewer"}])
def test_two_owners_cannot_remove_each_other_at_once(action, rf):
    """The second request has passed the guard by the time that the first is stored."""
    first, second = Console(), User.objects.create_user("bo", password=PASSWORD, is_staff=True)
    request = rf.post("/", action)
    request.user = second
    change(first, "bo", **action)
    with pytest.raises(UserError, match="just changed your account"):
        people.change_person(request, User.objects.get(username="researcher").pk)
    assert first.get("/console/people/").status_code == 200


@pytest.mark.parametrize("role", accounts.ROLES)
def test_everyone_changes_their_own_password(role):
    here, elsewhere = console_of(role), Client()
    elsewhere.force_login(User.objects.get(username=role))
    new = dict.fromkeys(["new_password1", "new_password2"], "another long password")
    assert "incorrectly" in here.post("/console/password/", old_password="wrong", **new).text
    here.post("/console/password/", old_password=PASSWORD, **new)
    assert here.get("/console/password/").status_code == 200
    assert elsewhere.get("/console/password/").url.startswith(LOGIN)
    assert log_in("another long password", role).status_code == 302


def test_the_command_sets_roles_and_keeps_what_is_not_given(monkeypatch):
    def account(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        call_command("account", *arguments, stdout=(printed := io.StringIO()))
        return printed.getvalue()

    account("ada", typed=PASSWORD)
    account("bo", "--role", "wizard", typed="an earlier password")
    account("Bo", typed=PASSWORD)
    assert "/console/welcome/" in account("cy", "--role", "viewer", "--link")
    assert account() == "ada: owner, active\nbo: wizard, active\ncy: viewer, invited\n"
    account("di", "--link")  # An owner who has no password yet cannot take over.
    for change in (["--disable"], ["--role", "viewer"], ["--role", "wizard", "--link"]):
        with pytest.raises((UserError, CommandError), match="ada must stay an owner"):
            account("ada", *change)
    assert "ada: owner, active" in account()
    assert "/console/welcome/" in account("ada", "--link")
    account("ada", typed=PASSWORD)
    account("di", typed=PASSWORD)
    account("ada", "--role", "viewer")
    assert "ada: viewer, active" in account() and log_in(name="ada").status_code == 302


def test_the_site_page_names_what_is_missing(settings, tmp_path):
    settings.EVALSITE_BACKUPS = tmp_path
    bot = {"kind": "openai", "model": "any", "base_url": "http://127.0.0.1:9/v1"}
    make_study(bots={"a": {**bot, "api_key_env": "EVALSITE_KEY_ABSENT"}})
    page = Console().text("/console/site/")
    for subject in ("Address", "Certificate", "Keys", "Last backup"):
        assert f"{subject} needs care" in page
    assert "trial needs EVALSITE_KEY_ABSENT" in page
    (old := tmp_path / "evalsite-20000101-000000.zip").touch()
    os.utime(old, (0, 0))
    assert "Last backup needs care It was made on 1970-01-01" in Console().text("/console/site/")
