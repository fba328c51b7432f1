import httpx
import pytest

from surveys.payments import review, standing
from surveys.recruiting import posting
from surveys.sandbox.faults import Fault
from surveys.views.exits import hand_back
from tests.surveys.recruiting.world import DAY, HOUR, TurnedAway


def test_batches_stay_under_the_fee_step_when_posted_and_when_extended(mturk):
    mturk.post(20)
    mturk.sandbox.advance(120)
    mturk.post(10)
    assert [hit.max_assignments for hit in mturk.market.hits.values()] == [9, 9, 9, 3]
    assert mturk.spent_or_held() == 30 * 240


def test_qualifications_reach_the_hit_and_masters_cost_more(new_world):
    wanted = {"countries": "ca", "min_approval_rate": 98, "min_approved_hits": 50, "masters": True}
    world = new_world("mturk", recruiting={"mturk": wanted})
    world.post(1)
    assert world.books().committed == world.spent_or_held() == 250
    (hit,) = world.market.hits.values()
    assert len(hit.request["QualificationRequirements"]) == 6
    with pytest.raises(TurnedAway, match="qualifications"):
        world.person().accept()


def test_a_preview_stores_nothing_and_sets_no_cookie(mturk):
    mturk.post(1)
    (hit,) = mturk.market.hits.values()
    preview = mturk.person().visit(hit.frame_url(mturk.sandbox_url))
    assert "pays $2.00" in preview.text
    assert "X-Frame-Options" not in preview.headers
    assert not mturk.study.participations.exists()
    assert not preview.cookies and not mturk.person().accept().visit().cookies


def test_the_form_goes_to_our_configured_host_whatever_the_address_says(mturk):
    mturk.post(1)
    person = mturk.person().accept()
    person.enter(str(httpx.URL(person.url).copy_set_param("turkSubmitTo", "https://evil.test")))
    way = hand_back(person.finish().participation, person.submission)
    assert way.form_action.startswith(mturk.sandbox_url)


@pytest.mark.parametrize(
    ("name", "value"), [("hitId", "3OTHER"), ("workerId", "<b>"), ("workerId", "")]
)
def test_a_damaged_address_is_refused(mturk, name, value):
    mturk.post(1)
    person = mturk.person().accept()
    assert person.visit(str(httpx.URL(person.url).copy_set_param(name, value))).status_code == 403


def test_a_worker_can_enter_a_hit_whose_creation_we_never_heard_of(mturk):
    mturk.script("CreateHIT", Fault.LOST, *[Fault.THROTTLED] * 4)
    mturk.post(1)
    (person,) = mturk.done()
    mturk.pay()
    assert person.earned == 200


def test_an_assignment_id_that_passes_to_a_second_worker_pays_the_right_one(mturk):
    mturk.post(1)
    first = mturk.person().accept().enter().finish().give_back()
    (second,) = mturk.done()
    assert first.participation.session_id == second.participation.session_id
    mturk.pay()
    assert (first.earned, second.earned, mturk.owed()) == (0, 200, [first.id])


def test_a_repeat_worker_is_refused_here_and_then_kept_out_by_mturk(mturk):
    mturk.post(18)
    person = mturk.person().accept().enter().finish().submit()
    with pytest.raises(TurnedAway, match=r"taken part in this study already.*Please return it"):
        person.accept().enter()
    person.give_back()
    mturk.sync()
    with pytest.raises(TurnedAway, match="qualifications"):
        person.accept()


def test_a_returning_worker_is_kept_out_only_after_meeting_every_bot(new_world):
    world = new_world("mturk", returning_workers=True)
    world.post(27)
    person = world.person()
    for _ in world.study.protocol.bots:
        person.accept().enter().finish().submit()
        world.sync()
    with pytest.raises(TurnedAway, match="qualifications"):
        person.accept()


def test_a_soft_block_uses_a_qualification_and_can_be_lifted(new_world):
    world = new_world("mturk", returning_workers=True)
    world.post(18)
    (person,) = world.done()
    assert review.block(person.submission, "ada") == []
    with pytest.raises(TurnedAway, match="qualifications"):
        person.accept()
    assert review.block(person.submission, "ada", blocked=False) == []
    assert person.accept().enter().participation.is_on("entered")


def test_expired_places_are_reported_and_resume_extends_them(mturk):
    recruitment = mturk.post(4)
    mturk.sandbox.advance(4 * DAY)
    mturk.sync()
    assert (mturk.on_offer(), mturk.mismatches()) == (0, ["halted"])
    posting.resume(recruitment, "ada")
    assert mturk.on_offer() == 4


def test_paging_reads_every_assignment_once(mturk):
    mturk.post(1)
    (hit,) = mturk.market.hits.values()
    hit.max_assignments = 120
    for number in range(120):
        _, assignment = mturk.market.accept(f"A{number}", mturk.sandbox.clock.now())
        mturk.market.submit({"assignmentId": assignment.id, "a": "b"}, assignment.accepted_at)
    mturk.script("ListAssignments", Fault.REPEATED)
    mturk.sync()
    assert standing.queue(mturk.study, "pilot").count() == 120


@pytest.mark.parametrize("timed_out", [True, False])
def test_a_worker_cannot_submit_an_assignment_that_has_passed_to_the_next(mturk, timed_out):
    mturk.post(1)
    first = mturk.person().accept().enter().finish()
    if timed_out:
        mturk.sandbox.advance(2 * HOUR)
    else:
        first.give_back()
    second = mturk.person().accept().enter()
    with pytest.raises(TurnedAway, match="returned this assignment or ran out of time"):
        first.submit()
    second.finish().submit()
    assert [(each.worker, each.status) for _, each in mturk.market.work()] == [
        (second.id, "Submitted")
    ]
