"""A later wave: who is invited, what they keep, and what its report counts."""

import copy
import csv
import io
import json

import pytest
from django.core.management import call_command
from django.test import Client

from analysis.api import build_report, load
from chatbots.errors import UserError
from evalsite.console.masking import Mask
from evalsite.console.reports.report_fingerprint import fingerprint
from evalsite.server import serve_in_thread
from surveys.models import Answer, Message, Participation, Study
from surveys.payments import review
from surveys.recruiting import posting
from surveys.rehearsal.habits import Habits
from surveys.rehearsal.run import rehearse
from surveys.sandbox.faults import Fault
from surveys.sitting.entry import enter_preview
from surveys.studies import clone_study, save_study
from surveys.studies.erasure import erase, find_person
from surveys.studies.preregistration import preregistration
from surveys.studies.progress import progress
from surveys.study_file.reading import StudyFileError, parse_study_file, preset_text
from tests.support.console import Console, soup_of, text_of
from tests.support.sitting import Worker
from tests.support.studies import ECHO, RATING, make_study, study_text
from tests.surveys.recruiting.world import Person, TurnedAway

SUPPORT = {"name": "support", "text": "I support it.", "when": "both", "max": 7}
HARMFUL = {"name": "harmful", "text": "It is harmful.", "when": "both", "max": 7}
REASON = {"name": "reason", "type": "text", "text": "Why so?", "when": "before"}
FIRST = {
    "bots": {"a": ECHO, "control": "none"},
    "questions": [SUPPORT, HARMFUL, REASON],
    "measures": {"attitude": ["support", "-harmful"]},
    "analysis": {"primary": "attitude"},
}
LATER = 'name = "later"\nfollows = "trial"\npay = { reward = 2 }\n'


def later_wave(world, text=LATER, via=None):
    """The same marketplace, with another study."""
    later = copy.copy(world)
    later.study, later.via = make_study(text), via or world.via
    return later


def take_part(person, before=None, after=None):
    """Go through the pages. `before` and `after` are the attitude, and None stops short of it."""
    worker = Worker(person.participation)
    worker.post(consent="yes")
    if worker.status == "screening":
        worker.answer(support=before, harmful=8 - before, reason=f"Reason {before}")
    worker.post()
    if worker.status == "chatting":
        worker.chat()
    if after:
        worker.answer(support=after, harmful=8 - after)
    return person


def on_prolific(world, before=None, after=None, person=None):
    person = Person(world, person.id) if person else world.person()
    take_part(person.accept().enter(), before, after)
    return person.submit() if after else person


def invitations(world):
    return list(csv.DictReader(io.StringIO(world.recruit("invitations"))))


def by_link(world, person):
    [link] = [row["link"] for row in invitations(world) if row["worker"] == person.id]
    return Person(world, person.id).enter(link)


def members(world):
    return world.market.groups[world.recruitment.group_id].members


def table(name, title, origin=None):
    return build_report(load(name), origin).tables[title]


@pytest.fixture
def first(new_world):
    world = new_world("prolific", **FIRST)
    world.post(20)
    return world


@pytest.fixture
def linked(new_world):
    world = new_world("link", **FIRST, recruiting={"link": {"entries_per_address": 20}})
    world.post(20)
    return world


def test_a_personal_link_does_not_hide_its_pseudonym_from_viewers(linked):
    person = take_part(linked.arrive("kim"), 3, 4)
    later = later_wave(linked)
    later.post(1)
    rater = by_link(later, person).participation.rater
    assert Mask()(rater) == rater


def test_a_follow_up_reaches_the_same_people_through_prolific(first, tmp_path):
    starts = [1, 1, 2, 2, 4, 4, 3, 3]
    people = [on_prolific(first, before, 7) for before in starts]
    excluded, leaver = on_prolific(first, 5, 5), on_prolific(first, 5).leave("abandoned", "left")
    review.exclude(excluded.participation.trials.get(), "Careless", "ada")
    first.sync()
    later = later_wave(first)
    assert "Places      8" in later.recruit("post", "--via", "prolific", "--no-preflight")
    assert members(later) == {each.id for each in people}
    for other in (excluded, leaver.give_back(), first.person()):
        with pytest.raises(TurnedAway, match="not eligible"):
            url = f"{later.sandbox_url}/prolific/accept"
            form = {"worker": other.id, "posting": later.recruitment.postings.get().remote_id}
            other._at_marketplace("POST", url, data=form)

    posting.stop(first.recruitment, "ada")
    for person, before in zip(people[:7], starts, strict=False):
        start = person.participation
        back = on_prolific(later, after=before + 2 * (start.arm.name == "a"), person=person)
        again = back.participation
        assert (again.status, again.arm.name) == ("finished", start.arm.name)
        assert (again.rater, again.follows) == (start.rater, start)
    later.sync()
    later.pay()
    assert [each.earned for each in people] == [200] * 7 + [0] and later.books().balanced
    assert members(later) == {people[7].id} and not later.study.dialogues.exists()

    report = build_report(load("later"))
    [effect] = report.tables["effects"].to_dict("records")
    assert (effect["bot"], effect["baseline"]) == ("a", "control")
    assert effect["effect"] == pytest.approx(2)
    losses = report.tables["attrition"]
    assert losses[["assigned", "finished", "left"]].sum().tolist() == [10, 7, 3]
    assert report.tables["accounting"]["value"][0] == 7

    assert "chatting" not in " ".join(report.tables["datasheet"]["answer"])
    assert "measures of trial" in " ".join(load("trial", "later").notes)

    sheets = {}
    for name in ("trial", "later"):
        call_command("export", name, "--format", "csv", "--out", str(tmp_path / name))
        with (tmp_path / name / "sittings.csv").open() as file:
            sheets[name] = {row["rater"]: row for row in csv.DictReader(file)}
    assert sheets["later"].keys() == sheets["trial"].keys()
    for rater in (each.participation.rater for each in (*people, excluded)):
        for column in ("bot", "attitude_before", "reason"):
            assert sheets["later"][rater][column] == sheets["trial"][rater][column] != ""
    absent = sheets["later"][people[7].participation.rater]
    assert (absent["status"], absent["attitude_after"]) == ("awaited", "")

    call_command("export", "later", "--format", "jsonl", "--out", str(tmp_path / "later.jsonl"))
    assert table(tmp_path / "later.jsonl", "attrition").equals(losses)


def test_the_group_follows_latecomers_returns_and_erasures_and_is_emptied_at_the_end(first):
    stays, returns, erased = (on_prolific(first, 2, 3) for _ in range(3))
    slow = on_prolific(first, 2)
    later = later_wave(first)
    later.post()
    assert members(later) == {stays.id, returns.id, erased.id}
    Worker(slow.participation).answer()
    returns.give_back()
    first.sync()
    assert "This covers their part in trial" in find_person(later.study, erased.id).reach()
    erase(find_person(later.study, erased.id), "ada")
    later.sync()
    assert members(later) == {stays.id, slow.id}
    for _ in range(2):
        on_prolific(first, 2, 3)
    assert "needs 1 more pilot place" in later.recruit("status")
    assert later.post().wanted == 4 and len(members(later)) == 4
    posting.stop(later.recruitment, "ada")
    assert not members(later)


@pytest.mark.parametrize("call", ["POST /api/v1/participant-groups/", "/participants/", "studies/"])
def test_a_post_that_is_cut_short_is_completed_with_one_group(first, call):
    person = on_prolific(first, 2, 3)
    later = later_wave(first)
    later.script(call, *[Fault.LOST] * 5, Fault.FAILED)
    later.post()
    for _ in range(2):
        later.sync()
    assert not later.recruitment.problem and members(later) == {person.id}
    assert (len(later.market.groups), len(later.market.studies)) == (1, 2)


def test_a_deleted_group_is_reported_and_does_not_block_a_stop(first):
    on_prolific(first, 2, 3)
    later = later_wave(first)
    later.post()
    later.market.groups.clear()
    assert "group was deleted" in later.sync()[0]
    assert not posting.stop(later.recruitment, "ada")
    assert not later.post().problem and len(members(later)) == 1


def test_a_return_withdraws_from_every_wave_unless_it_came_before_consent_or_we_asked(first):
    early, late, declines, asked, times_out = (on_prolific(first, 2, 3) for _ in range(5))
    posting.stop(first.recruitment, "ada")
    later = later_wave(first)
    later.post()
    on_prolific(later, after=4, person=late).give_back()
    Person(later, declines.id).accept().enter().consent(agreed=False).give_back()
    on_prolific(later, after=4, person=asked).on_site("ASK").give_back()
    on_prolific(later, person=times_out).leave("abandoned", "timed_out_after").give_back()
    back = on_prolific(later, after=4, person=early)
    later.sync()
    assert [bool(each.exclusion) for each in (late, declines, asked, times_out)] == [1, 0, 0, 0]
    assert table("trial", "attrition")["left"].sum() == 1 and not back.exclusion
    for name in ("trial", "later"):
        silent = {each.rater for each in load(name).sittings if not each.answers}
        assert silent == {late.participation.rater}

    later.market.give_back(early.id, first.recruitment.postings.get().remote_id)
    first.sync()
    assert "Withdrew" in back.exclusion and not table("later", "attrition")["analysed"].sum()
    early.on_site("UNRETURN")
    first.sync()
    assert not back.exclusion and table("later", "attrition")["analysed"].sum() == 1


@pytest.mark.parametrize("named_in", ["trial", "later", "third"])
def test_erasure_covers_every_wave_whichever_is_named(linked, named_in):
    kim, lee = (take_part(linked.arrive(name), 2, 3) for name in ("kim", "lee"))
    for text in (LATER, 'name = "third"\nfollows = "later"'):
        wave = later_wave(linked, text)
        wave.post()
        for person in (kim, lee):
            take_part(by_link(wave, person), after=4)
    person = find_person(Study.objects.get(name=named_in), "kim")
    assert "This covers their part in" in person.reach() and "there" not in person.reach()
    erase(person, "ada")
    theirs = Participation.objects.filter(rater=kim.participation.rater)
    assert [each.status for each in theirs] == ["withdrawn"] * 3
    assert set(Answer.objects.values_list("participation__worker_id", flat=True)) == {"lee"}
    assert table("third", "attrition")[["assigned", "analysed"]].sum().tolist() == [2, 1]


def test_a_personal_link_is_one_persons_and_nothing_else_gets_in(linked):
    url = linked.recruitment.entry_url
    people = [take_part(linked.person().enter(url), 2, 3) for _ in range(4)]
    later = later_wave(linked)
    door = later.post().entry_url
    rows = invitations(later)
    assert [(row["worker"], row["code"]) for row in rows] == [
        ("", each.submission.code) for each in people
    ]
    rater, secret = rows[0]["rater"], rows[1]["link"].rpartition("-")[2]
    for query in ("", "?worker=kim", f"?worker={rater}", f"?worker={rater}-{secret}"):
        assert Client().get(door + query).status_code == 403

    browser = Client()  # One computer, as in a classroom.
    for row, person in zip(rows[:3], people, strict=False):
        path = browser.get(row["link"]).url
        assert "linked to those that you gave then" in browser.get(path).text
        browser.post(path, {"step": "entered.0.0", "consent": "yes"})
        twice = Worker.at(row["link"])
        assert (twice.status, twice.participation.follows) == ("briefing", person.participation)
    assert later.study.participations.count() == 3 and not browser.cookies

    waiting = Worker.at(rows[3]["link"])
    review.exclude(people[3].participation.trials.get(), "Careless", "ada")
    waiting.post(consent="yes")
    assert "only for people who completed" in waiting.page()


def test_someone_from_prolific_can_come_by_link_but_only_once(first):
    person = on_prolific(first, 2, 3)
    posting.stop(first.recruitment, "ada")
    later = later_wave(first)
    later.post()
    mail = copy.copy(later)
    mail.via = "link"
    mail.post(1, origin="pilot")
    back = take_part(by_link(mail, person), after=4).participation
    assert (back.status, back.rater) == ("finished", person.participation.rater)
    with pytest.raises(TurnedAway, match="taken part in this study already"):
        Person(later, person.id).accept().enter()
    erase(find_person(first.study, person.id), "ada")
    assert not Participation.objects.filter(worker_id=person.id).exists()


def test_a_third_wave_has_a_chat_and_still_starts_from_the_first_answers(linked):
    people = [take_part(linked.arrive(f"w{number}"), number, 7) for number in (1, 2, 3, 4)]
    second = later_wave(linked)
    second.post()
    for person in people[:3]:
        take_part(by_link(second, person), after=6)
    bot = {**ECHO, "opening": "{reason}"}
    keys = FIRST | {"bots": {"a": bot}, "chat": {"first_speaker": "bot"}}
    text = study_text(**keys, name="third", follows="later")
    third = later_wave(linked, text)
    third.post()
    assert sum(arm.quota for arm in progress(third.study, "live")) == 3
    for person in people[:3]:
        back = take_part(by_link(third, person), after=5).participation
        assert set(back.answers.values_list("page", flat=True)) == {"after"}
    openings = Message.objects.filter(dialogue__study=third.study, position=0)
    chatted = [each.id[1] for each in people[:3] if each.participation.arm.name == "a"]
    assert chatted and [each.text for each in openings] == [f'"Reason {n}"' for n in chatted]
    befores = [a.value for s in load("third").sittings for a in s.answers if a.when == "before"]
    assert befores[::3] == [1, 2, 3, 4]
    assert table("third", "attrition")[["assigned", "analysed"]].sum().tolist() == [4, 3]

    seen = fingerprint(third.study)
    review.exclude(people[0].participation.trials.get(), "Careless", "ada")
    assert fingerprint(third.study) != seen
    assert table("third", "attrition")[["excluded", "analysed"]].sum().tolist() == [1, 2]


def test_a_bot_gets_the_first_answers_and_parameters_and_a_preview_asks_for_them(new_world):
    world = new_world("link", **FIRST, recruiting={"keep_parameters": "school"})
    url = world.post(1).entry_url
    person = take_part(Person(world, "kim").enter(f"{url}?worker=kim&school=North"), 2, 3)
    bot = {**ECHO, "opening": "{reason} {school}"}
    bots, chat = {"a": bot, "control": bot}, {"first_speaker": "bot"}
    keys = {"name": "later", "follows": "trial", "bots": bots, "chat": chat}
    later = later_wave(world, study_text(**keys, questions=[{**SUPPORT, "when": "after"}]))
    later.post()
    [dialogue] = take_part(by_link(later, person)).dialogues
    assert dialogue.messages.first().text == '"Reason 2" "North"'
    preview = Worker(enter_preview(later.study))
    preview.post(consent="yes")
    assert "Why so?" in preview.page()


def test_the_console_shows_a_task_as_the_worker_and_the_bot_had_it(new_world, tmp_path):
    task = {"text": "Defend {reason}", "context": "They said {reason}", "expected": "On {reason}"}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    keys = {"bots": {"a": ECHO, "control": ECHO}, "tasks": f"{tmp_path}/tasks.jsonl"}
    first = new_world("link", **FIRST | keys)
    first.post(1)
    person = take_part(first.arrive("kim"), 2, 3)
    later = later_wave(first, study_text(**FIRST | keys, name="later", follows="trial"))
    later.post()
    back = take_part(by_link(later, person), after=4)
    for name, each in (("trial", person), ("later", back)):
        console = Console(name)
        for page in (f"dialogues/{each.dialogues[0].pk}/", f"review/{each.submission.pk}/"):
            shown = console.text(page)
            for text in ("Defend Reason 2", 'They said "Reason 2"', "On Reason 2"):
                assert text in shown


def test_errors_are_clustered_by_the_tasks_that_people_shared_at_first(new_world, tmp_path):
    (tmp_path / "tasks.jsonl").write_text("".join(f'{{"text": "Task {n}"}}\n' for n in range(5)))
    world = new_world("link", **FIRST, tasks=f"{tmp_path}/tasks.jsonl", quotas={"a": 300})
    world.post(12, origin="pilot")
    people = [take_part(world.arrive(f"w{n}"), 1 + n % 7, 3) for n in range(10)]
    later = later_wave(world)
    later.post(origin="pilot")
    for number, person in enumerate(people):
        take_part(by_link(later, person), after=1 + number % 4)
    assert "with CR2 errors" in " ".join(build_report(load("later")).methods)


def test_origins_are_never_mixed_and_a_way_that_reaches_nobody_is_refused(linked):
    take_part(linked.arrive("kim"), 2, 3)
    later = later_wave(linked)
    for via, options, fault in [
        ("link", {"origin": "pilot"}, "No pilot worker has finished trial"),
        ("prolific", {"endpoint": "manual"}, "None of the people"),
        ("mturk", {}, "cannot offer a later wave"),
    ]:
        later.via = via
        with pytest.raises(UserError, match=fault):
            later.post(**options)
    with pytest.raises(UserError, match="Rehearse that study first"):
        rehearse(later.study, 2, [])
    Worker(enter_preview(later.study)).start().answer()
    assert [each.origin for each in load("later").sittings] == ["pilot"]


def test_a_wave_of_a_replaced_study_is_saved_again_before_it_recruits(first, tmp_path):
    person = on_prolific(first, 2, 3)
    later = later_wave(first, via="link")
    later.post(origin="pilot")
    take_part(by_link(later, person), after=4)
    edited = study_text(**FIRST, title="Another title", pay={"reward": 2})
    saved = save_study(parse_study_file(edited, tmp_path), replace=True)
    assert "later follows the earlier version" in " ".join(saved.notes)
    later.study = Study.objects.get(name="later")
    with pytest.raises(UserError, match="follows an earlier version of trial"):
        later.post()
    assert table("later", "attrition")["analysed"].sum() == 1
    again = save_study(parse_study_file(LATER, tmp_path), replace=True).study
    assert again.follows == saved.study == clone_study(again, "copy").follows
    erase(find_person(again, person.id), "ada")
    assert not Answer.objects.exists()


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"follows": "trail"}, "follows: There is no study 'trail'.*Did you mean trial"),
        ({"follows": "pairs"}, "have no one arm to keep"),
        ({"name": "trial"}, "give it another name"),
        ({"bots": {"b": ECHO}}, "bots.b: nobody in trial has that arm"),
        ({"bots": {"a": "human"}}, "come back one by one"),
        ({"stopping": {"smallest_difference": 1}}, "stopping: a later wave is for all"),
        ({"questions": [{**SUPPORT, "max": 5}]}, "support has another max than in trial"),
        ({"questions": [{**SUPPORT, "name": "new"}]}, "new was not asked before people had"),
        ({"questions": [REASON]}, "answered already"),
    ],
)
def test_a_fault_in_a_wave_is_named_with_its_cure(db, keys, fault):
    make_study(**FIRST)
    make_study(name="pairs", side_by_side=True, questions=[RATING])
    own = {"name": "later", "follows": "trial", "bots": {}, "questions": [SUPPORT]}
    with pytest.raises(StudyFileError, match=fault):
        make_study(**own | keys)


def test_a_wave_is_made_posted_and_read_in_the_console(linked):
    person = take_part(linked.arrive("kim"), 2, 3)
    console = Console("later")
    checked = console.post("/console/new/", text=LATER, action="check")
    assert "It is for all who finish trial" in text_of(checked)
    assert "wants" not in soup_of(checked).select_one("p.good").text
    console.post("/console/new/", text=LATER, action="save")
    console.confirm("recruiting/post/", way="link manual live")
    study = Study.objects.get(name="later")
    assert "their own link, from “Download the invitations”" in console.text("recruiting/")
    listed = console.get(f"recruiting/{study.recruitments.get().pk}/invitations/").text
    [row] = csv.DictReader(io.StringIO(listed))
    back = take_part(person.enter(row["link"]), after=4).participation
    for tab in ("", "dialogues/", f"review/{back.submission.pk}/", "settings/", "plan/"):
        assert console.get(tab).status_code == 200, tab
    assert "Done 1 of 1" in console.text() and "1 of 1 " in console.text("/console/")
    assert "later wave of trial" in preregistration(study)
    review.block(back.submission, "ada")
    assert "Done 1 of 1" in console.text() and "1 of 1 " in console.text("/console/")


@pytest.mark.django_db(transaction=True)
def test_a_wave_is_rehearsed_by_the_first_rehearsals_workers_after_a_restore(tmp_path):
    study, later = make_study(preset_text("effect")), make_study(LATER.replace("trial", "effect"))
    with serve_in_thread() as url:
        rehearse(study, 4, [url], via="prolific", habits=Habits())
        assert rehearse(later, 1, [url], via="link", habits=Habits()).finished == 1
    call_command("backup", str(tmp_path), stdout=io.StringIO())
    call_command("flush", interactive=False)
    call_command("restore", str(next(tmp_path.glob("*.zip"))), stdout=io.StringIO())
    later, habits = Study.objects.get(name="later"), Habits(planted={"persuader": 10})
    with serve_in_thread() as url:
        rehearsal = rehearse(later, 50, [url], via="prolific", habits=habits)
    assert rehearsal.went_well and rehearsal.finished == 3
    assert table("later", "attrition")["analysed"].tolist() == [2, 2]
    assert table("later", "effects")["effect"][0] > 0
