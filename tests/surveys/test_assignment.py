import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from surveys.models import Trial
from surveys.sitting.entry import Refusal, enter_preview
from surveys.sitting.leaving import leave
from surveys.studies import set_status
from tests.support.sitting import Worker
from tests.support.studies import ECHO, make_study

pytestmark = pytest.mark.django_db
ARM = "showings__seat__dialogue__arm"


def echoes(count):
    return {f"bot{n}": ECHO for n in range(count)}


def filled():
    return Counter(Trial.objects.counted().values_list(f"{ARM}__name", flat=True))


def refusal(study, **arrival):
    with pytest.raises(Refusal) as caught:
        Worker.entering(study, **arrival)
    return caught.value.code


def test_ninety_workers_at_once_fill_nine_bots_evenly(site, settings):
    settings.EVALSITE_CAPACITY = 90
    study = make_study(bots=echoes(9), personas="none")
    paths = [Worker.entering(study).path for _ in range(90)]
    json = {"Accept": "application/json"}
    with httpx.Client(base_url=site.url, headers=json, trust_env=False, timeout=120) as client:

        def start(path):
            client.post(path, data={"step": "entered.0.0", "consent": "yes"})
            return client.post(path, data={"step": "briefing.0.0"}).json()["step"]

        with ThreadPoolExecutor(90) as threads:
            assert set(threads.map(start, paths)) == {"chatting.0.0"}
    assert filled() == dict.fromkeys(echoes(9), 10)


@pytest.mark.parametrize("seed", range(3))
def test_a_newcomer_always_gets_an_emptiest_bot_whoever_leaves(seed):
    rng = random.Random(seed)
    study = make_study(bots=echoes(4), personas="none", seed=seed)
    present = []
    for _ in range(20):
        before = filled()
        present.append(Worker.entering(study).start())
        assert before[present[-1].seat.dialogue.arm.name] == min(before[bot] for bot in echoes(4))
        if rng.random() < 0.4:
            leave(present.pop(rng.randrange(len(present))).participation, "abandoned", "returned")
    assert filled().total() == len(present)


def test_ties_are_broken_by_the_seed():
    def first_bot(name, seed):
        study = make_study(name=name, bots=echoes(9), personas="none", seed=seed)
        return Worker.entering(study).start().seat.dialogue.arm.name

    firsts = [first_bot(f"s{seed}", seed) for seed in range(6)]
    assert len(set(firsts)) > 2
    assert first_bot("again", 0) == firsts[0]


def test_unequal_quotas_fill_in_step():
    study = make_study(personas="none", quotas={"a": 12, "b": 4})
    for _ in range(8):
        Worker.entering(study).start()
    assert filled() == {"a": 6, "b": 2}


def test_a_full_study_stops_newcomers_and_lets_those_who_consented_finish():
    study = make_study(dialogues_per_bot=1)
    first, second, hesitant = (Worker.entering(study) for _ in range(3))
    for worker in (first, second, hesitant):
        worker.post(consent="yes")
    assert (hesitant.status, hesitant.participation.reason) == ("turned_away", "full")
    assert refusal(study) == "full"
    set_status(study, "closed")
    assert [worker.complete().status for worker in (first, second)] == ["finished"] * 2


def test_a_place_promised_by_a_marketplace_is_honoured():
    study = make_study(bots=echoes(1), dialogues_per_bot=1)
    first = Worker.entering(study).start()
    promised = Worker.entering(study, has_place=True)
    first.chat().answer()
    assert promised.complete().status == "finished"
    assert refusal(study, has_place=True) == "full"


def test_abandoned_and_excluded_dialogues_free_their_places():
    study = make_study(bots=echoes(1), dialogues_per_bot=1)
    leave(Worker.entering(study).start().participation, "abandoned", "returned")
    Worker.entering(study).complete()
    assert refusal(study) == "full"
    Trial.objects.rated().update(excluded_reason="Pasted everything.")
    assert Worker.entering(study).complete().status == "finished"


def test_each_origin_has_its_own_quota():
    study = make_study(bots=echoes(1), dialogues_per_bot=1)
    Worker.entering(study, origin="simulated").complete()
    assert refusal(study, origin="simulated") == "full"
    assert Worker.entering(study, origin="live").complete().status == "finished"


def test_a_returning_worker_meets_each_bot_once():
    study = make_study(bots=echoes(3), returning_workers=True)
    for job in "abc":
        Worker.entering(study, worker_id="W", session_id=job).start()
    assert filled() == dict.fromkeys(echoes(3), 1)
    assert refusal(study, worker_id="W", session_id="d") == "no_bots_left"


def test_a_second_job_of_the_same_worker_is_refused():
    study = make_study()
    Worker.entering(study, worker_id="W").start()
    assert refusal(study, worker_id="W", session_id="other") == "repeat"


def test_a_paused_study_refuses_workers_but_can_be_previewed_with_any_bot():
    study = set_status(make_study(), "paused")
    assert refusal(study) == "paused"
    for _ in range(2):
        Worker(enter_preview(study, study.arms.get(name="b"))).start()
    assert filled() == {"b": 2}


def test_several_dialogues_in_a_sitting_are_counterbalanced():
    study = make_study(
        bots=echoes(3), dialogues_per_sitting=2, personas="none", chat={"min_turns": 1}
    )
    for _ in range(12):
        seats = Worker.entering(study).complete().participation.seats
        assert len({seat.dialogue.arm_id for seat in seats.all()}) == 2
    cells = Counter(Trial.objects.counted().values_list(ARM, "order"))
    assert len(cells) == 6
    assert all(3 <= count <= 5 for count in cells.values())
