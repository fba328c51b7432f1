"""What a change to a study file does, and what the console says that it did."""

import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile as Upload
from django.core.management import call_command

from surveys.models import StoredAttachment, Study, Trial
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.sitting.personas import persona_pool
from surveys.studies import clone_study, create_study, set_status
from surveys.studies.attachments import attachments_of
from surveys.study_file.reading import parse_study_file
from surveys.study_file.renaming import with_name
from tests.support.console import Console, soup_of, text_of
from tests.support.sitting import Worker
from tests.support.studies import make_study, study_text

POOL = [[f"I own {n} hats of kind {k}, naïvely." for k in "abcd"] for n in range(9)]
PERSONAS = "\n".join(" | ".join(facts) for facts in POOL)
SCENARIO = 'title = "Owls"\ntask = "Ask."\ndistractors = ["Cats purr."]\nbank = "bank.csv"\n'


@pytest.fixture
def console(db):
    return Console()


def save(console, files=(), **keys):
    """Save in Settings, and return the text of the page that follows."""
    response = console.post("settings/", text=study_text(**keys), attachments=files, action="save")
    onward = response.get("HX-Redirect")
    return console.text(onward) if onward else text_of(response)


def seen_in(response, form):
    return soup_of(response).select_one(f"form[hx-post$='{form}'] [name=seen]")["value"]


def post_link(study, origin, places=None):
    return post(propose(study, "link", places, endpoint="manual", origin=origin), "researcher")


def study_command(*arguments):
    call_command("study", *map(str, arguments), stdout=(said := io.StringIO()))
    return said.getvalue()


@pytest.mark.parametrize("status", ["open", "paused", "closed"])
def test_a_new_version_keeps_the_status(console, status):
    set_status(make_study(), status)
    assert (f"still {status}" in save(console, seed=1)) == (status != "open")
    study = Study.objects.get(name="trial")
    assert (study.status, study.protocol.seed) == (status, 1)


def test_the_end_of_a_pilot_link_is_announced_before_and_after(console):
    post_link(make_study(), "pilot", 2)
    assert "pilot link would then stop working" in console.text("settings/")
    said = save(console, seed=1)
    assert "link no longer works. Post new ones with “Post places”" in said
    assert "would then stop" not in said


def test_a_study_with_live_places_says_it_is_frozen_and_its_advice_works(console):
    post_link(make_study(pay={"reward": 2}), "live")
    page = console.text("settings/")
    assert "protocol is frozen" in page and "afresh" not in page
    assert "change name to save it as a new study" in save(console, seed=1)
    assert "trial has not changed" in save(console, seed=1, name="second")
    assert {each.name: each.protocol.seed for each in Study.objects.all()} == {
        "trial": 0,
        "second": 1,
    }
    assert "exists already" in save(console, seed=2, name="second")


def test_a_raised_quota_asks_for_places_in_each_place_in_its_own_words(console, tmp_path):
    post_link(make_study(dialogues_per_bot=2), "pilot")
    said = save(console, dialogues_per_bot=5)
    assert "needs 6 more pilot places. Places are not added by themselves" in said
    assert "“Post places”" in said and "recruit post" not in said
    (file := tmp_path / "trial.toml").write_text(study_text(dialogues_per_bot=6))
    assert "run `recruit post trial`" in study_command("create", file, "--replace")


@pytest.mark.parametrize("stored_by_first_release", [False, True])
def test_a_downloaded_file_changes_only_its_own_study(console, tmp_path, stored_by_first_release):
    text = "# My notes\n" + study_text()
    old = make_study(text)
    clone_study(old, "wave2")
    save(console, seed=1)
    if stored_by_first_release:
        Study.objects.exclude(name="trial").update(source=text)
    for name in ("wave2", f"trial-replaced-{old.pk}"):
        downloaded = Console(name).get("file/").text
        assert downloaded == text.replace('"trial"', f'"{name}"')
        (file := tmp_path / "file.toml").write_text("dialogues_per_bot = 3\n" + downloaded)
        study_command("create", file, "--replace")
    quotas = {each.name: each.protocol.dialogues_per_bot for each in Study.objects.all()}
    assert quotas == {"trial": 100, "wave2": 3, f"trial-replaced-{old.pk}": 3}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Name = 'a'  # Short.\n[q]\nname = 'a'\n", "Name = \"b\"  # Short.\n[q]\nname = 'a'\n"),
        ("t = '''\nname = 'a'\n'''\nname = 'a'\n", "t = '''\nname = 'a'\n'''\nname = \"b\"\n"),
        ("[q]\nname = 'a'\n", "name = \"b\"\n[q]\nname = 'a'\n"),
    ],
)
def test_renaming_touches_only_the_studys_name(before, after):
    assert with_name(before, "b").replace("'b'", '"b"') == after


def test_own_personas_survive_any_edit_and_can_be_downloaded_and_changed(console, tmp_path):
    (tmp_path / "people.txt").write_text(PERSONAS)
    (folder := tmp_path / "studies").mkdir()
    path = "../people.txt"
    clone_study(create_study(parse_study_file(study_text(personas=path), folder)), "copy")
    (tmp_path / "people.txt").unlink()
    assert "Saved." in save(console, personas=path, seed=1)
    for name in ("trial", "copy"):
        link = soup_of(Console(name).get("settings/")).find("a", string="people.txt")["href"]
        assert console.get(link).content == PERSONAS.encode()
    assert console.get("file/attached/?path=other.txt").status_code == 404

    refusal = save(console, [Upload("people (1).txt", b"other")], personas=path, seed=1)
    assert "people (1).txt would not be used" in refusal and "It names people.txt." in refusal

    fewer = Upload("people.txt", PERSONAS.partition("\n")[2].encode())
    save(console, [fewer], personas=path, seed=1)
    assert persona_pool(Study.objects.get(name="trial")) == POOL[1:]


@pytest.mark.parametrize(
    ("name", "offered"),
    [("p.txt", "p.txt"), ("p.csv", "p.csv"), ("p.jsonl", "p.jsonl"), ("p.gz", "p.gz.json")],
)
def test_personas_that_the_first_release_stored_are_written_anew(console, tmp_path, name, offered):
    (tmp_path / "p.txt").write_text(PERSONAS)
    study = create_study(parse_study_file(study_text(personas="p.txt"), tmp_path))
    StoredAttachment.objects.all().delete()
    Study.objects.update(protocol_json=study.protocol_json.replace("p.txt", name))
    assert attachments_of(Study.objects.get())[name].filename == offered
    for seed in (1, 2):
        assert "Saved." in save(console, personas=name, seed=seed)
    assert persona_pool(Study.objects.get(name="trial")) == POOL


@pytest.mark.parametrize("stored_by_first_release", [False, True])
def test_a_scenario_and_its_bank_need_no_second_upload(console, stored_by_first_release):
    keys = {"personas": "none", "bots": {"w": {"kind": "wizard", "scenario": "owls.toml"}}}
    files = [
        Upload("owls.toml", SCENARIO.encode()),
        Upload("bank.csv", b"question,answer\nWho hoots?,Owls do.\n"),
    ]
    console.post("/console/new/", text=study_text(**keys), attachments=files, action="save")
    if stored_by_first_release:
        StoredAttachment.objects.all().delete()
    assert "Saved." in save(console, dialogues_per_bot=3, **keys)
    assert Study.objects.get().protocol.dialogues_per_bot == 3


def test_forms_from_an_old_page_are_refused(console):
    make_study()
    settings = console.get("settings/")
    save(console, seed=1)
    refusal = console.post("clone/", name="copy", seen=seen_in(settings, "clone/"))
    assert "seed was “0” and is now “1”" in text_of(refusal)
    refusal = console.post("status/", status="closed", seen=seen_in(settings, "status/"))
    assert "has changed since" in refusal.text
    assert "arrived damaged" in console.post("status/", status="closed", seen="[1]").text

    study = Study.objects.get(status="open")
    page = f"dialogues/{Worker.entering(study, worker_id='w1').complete().seat.dialogue_id}/"
    seen = seen_in(console.get(page), "exclusion/")
    action = f"trials/{Trial.objects.get().pk}/exclusion/"
    console.post(action, reason="Off topic", seen=seen)
    assert "is now “Off topic”" in console.post(action, reason="No", seen=seen).text
    assert Trial.objects.get().excluded_reason == "Off topic"
