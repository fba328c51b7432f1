"""Transcripts, the report and the exports in the console."""

import io
import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from analysis.api import load, score
from evalsite.console import pages
from evalsite.console.chats import dialogues, transcripts
from surveys.entry.admission import admit
from surveys.models import Dialogue, Submission, Trial
from surveys.payments.payouts import pay, plan_rewards
from surveys.recruiting.posting import post
from surveys.recruiting.proposal import propose
from surveys.studies import create_study
from surveys.study_file.reading import parse_study_file
from tests.support.console import Console, soup_of, table_of, text_of
from tests.support.sitting import Worker
from tests.support.studies import ECHO, RATING, make_study, study_text

REMARK = {"name": "remark", "type": "text", "text": "Anything else?"}
MARKUP = "<script>alert('hi')</script> and {{ more }}"


@pytest.fixture
def console(db):
    return Console()


def listed(console, **query):
    links = soup_of(console.get("dialogues/", **query)).select("tbody th a")
    return [int(link.text.split()[1]) for link in links]


def test_filters_and_search_find_their_dialogues(console):
    study = make_study(questions=[{**RATING, "reason": True}, REMARK])
    plain = (
        Worker.entering(study)
        .complete(engagingness_reason="Dull", remark="Très bien")
        .seat.dialogue
    )
    owl = Worker.entering(study).start().chat(["I keep an owl, 100% tame"])
    bird = owl.seat.dialogue
    Worker.entering(study, origin="simulated").complete()
    console.post(
        f"trials/{Trial.objects.showing(plain).get().pk}/exclusion/",
        action="exclude",
        reason="Off topic",
    )

    assert listed(console) == [bird.pk, plain.pk]
    for query in ({"q": "OWL"}, {"q": "%"}, {"q": owl.participation.rater}, {"status": "ended"}):
        assert listed(console, **query) == [bird.pk]
    for query in ({"q": "dull"}, {"q": "très"}, {"bot": plain.arm.name}, {"mark": "excluded"}):
        assert listed(console, **query) == [plain.pk]
    assert "No dialogue matches" in console.text("dialogues/", q="\0")
    assert "their ratings are random" in console.text("dialogues/", origin="simulated")

    console.post(f"trials/{Trial.objects.showing(plain).get().pk}/exclusion/", action="include")
    assert listed(console, mark="excluded") == []


def test_what_people_wrote_stays_text(console):
    study = make_study(bots={"<i>a</i>": ECHO}, title=MARKUP)
    pk = Worker.entering(study).start().chat([MARKUP]).seat.dialogue_id
    for path in ("/console/", "", "dialogues/", f"dialogues/{pk}/", f"dialogues/{pk}/belief/"):
        html = console.get(path).text
        assert "&lt;script&gt;alert" in html, path
        assert "<script>alert" not in html and "<i>a" not in html, path


def test_a_dialogue_of_another_study_is_not_found(console):
    make_study()
    pk = Worker.entering(make_study(name="other")).complete().seat.dialogue_id
    assert console.get(f"dialogues/{pk}/").status_code == 404


def test_the_belief_marks_the_true_facts_and_ends_at_the_reports_score(console):
    seat = Worker.entering(make_study()).complete().seat
    (_, *scores), *facts = table_of(console.get(f"dialogues/{seat.dialogue_id}/belief/"))

    marked = {fact.removesuffix(" true") for fact, *_ in facts if fact.endswith(". true")}
    assert len(facts) == 30 and marked == set(seat.persona)
    assert {row[1] for row in facts} == {"10"}  # Three facts in thirty, before any turn.
    last = [int(row[-1]) for row in facts]
    assert last == sorted(last, reverse=True) and sum(last) == pytest.approx(300, abs=15)
    assert len(scores) == 3
    assert scores[-1] == f"{score(load('trial'))['discovery_score'].item():.1f}"


def test_suspect_replies_are_marked_beside_the_detectors_accuracy(console, monkeypatch):
    study = make_study(chat={"first_speaker": "bot", "min_turns": 3, "max_turns": 3})
    pk = Worker.entering(study).complete().seat.dialogue_id
    assert "To turn it on" in console.text(f"dialogues/{pk}/")

    def doubt_the_second_reply(chats):
        assert [turn.speaker for turn in chats[0][:2]] == ["bot", "human"]
        return [[None, None, 0.9, None, 0.2, None]]

    detector = SimpleNamespace(
        score_transcripts=doubt_the_second_reply,
        is_suspect=lambda p: p >= 0.5,
        statement="It is right 70% of the time.",
    )
    monkeypatch.setattr(dialogues, "unavailable_reason", lambda: None)
    for module in (dialogues, transcripts):
        monkeypatch.setattr(module, "load_detector", lambda: detector)
    for path, mark in (("dialogues/", "1"), (f"dialogues/{pk}/", "suspect reply, 90%")):
        page = soup_of(console.get(path))
        marks = console.get(page.select_one("[hx-get*=suspects]")["hx-get"])
        (swap,) = soup_of(marks).select("[hx-swap-oob]")
        assert swap.text == mark and page.find(id=swap["id"])
        assert detector.statement in marks.text
    assert swap["id"] == f"suspect-{pk}-2"


def test_the_report_and_every_export_download(console):
    study = make_study(bots={"a": ECHO})
    assert "Nothing to report yet" in console.text("report/")
    for rating in (2, 5):
        Worker.entering(study).complete(engagingness=rating)
    Worker.entering(study, origin="simulated").complete(engagingness=1)

    assert table_of(console.get("report/summary/"))[0][:2] == ["a", "3.50 (2.12)"]
    assert table_of(console.get("report/summary/", origin="simulated"))[0][1].startswith("1.00")
    assert "engagingness" in text_of(console.get("report/summary/", rating="no such"))
    full = console.get("report/full/")
    assert "Table 4" in full.text and "default-src 'none'" in full["Content-Security-Policy"]
    assert "table3.tex" in str(
        zipfile.ZipFile(io.BytesIO(console.get("report/download/").content)).namelist()
    )

    offered = [link["href"] for link in soup_of(console.get("report/")).select(".pairs a")]
    assert offered == [f"{console.root}export/{kind}/" for kind in ("jsonl", "csv", "parlai")]
    assert "To turn it on" in console.text("report/")
    for kind in ("csv", "parlai", "jsonl"):
        export = console.get(f"export/{kind}/")
        assert export["Content-Disposition"].startswith("attachment")
    assert len([json.loads(line) for line in export.content.splitlines()]) >= 3
    assert "To turn it on" in console.text("export/sound-pairs/")


def test_lists_page_and_their_queries_do_not_grow_with_the_study(console, monkeypatch):
    study = make_study(personas="none", chat={"min_turns": 1, "max_turns": 1})
    link = post(propose(study, "link", 50, origin="pilot"), "researcher")
    paths = ["/console/", "", "dialogues/", "recruiting/", "review/", "ledger/", "report/"]
    paths += ["/console/playground/"]

    def grow(workers):
        for _ in range(workers):
            Worker(admit(link, {})).complete()
            Worker(admit(link, {})).complete()
            pay(plan_rewards([Submission.objects.last()]), "researcher")
            make_study(name=f"study-{Dialogue.objects.count()}", personas="none")

    def queries(path):
        with CaptureQueriesContext(connection) as captured:
            assert console.get(path).status_code == 200
        return len(captured)

    grow(1)
    few = {path: queries(path) for path in paths}
    grow(4)
    assert {path: queries(path) for path in paths} == few

    monkeypatch.setattr(pages, "PAGE_SIZE", 4)
    for path in ("/console/", "dialogues/", "review/", "ledger/"):
        first = console.get(path)
        second = console.get(path + soup_of(first).select_one("[rel=next]")["href"])
        rows = table_of(first) + table_of(second)
        assert len(table_of(first)) == 4 and len({row[0] for row in rows}) == len(rows) > 4


def test_a_dialogues_link_leads_to_the_earlier_version_after_an_edit(console):
    old = make_study()
    pk = Worker.entering(old).complete().seat.dialogue_id
    create_study(parse_study_file(study_text(title="Another"), Path.cwd()), replace=True)
    page = console.client.get(f"/console/studies/trial/dialogues/{pk}/?q=x", follow=True)
    assert page.redirect_chain[0][0].endswith(f"/trial-replaced-{old.pk}/dialogues/{pk}/?q=x")
    assert "This belongs to an earlier version of trial." in text_of(page)
    assert console.client.get(f"/console/studies/trial/dialogues/{pk + 1}/").status_code == 404
