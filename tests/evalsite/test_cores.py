"""A web process keeps workers' requests on one core, and lets bots use them all."""

import os

import pytest

from chatbots.bots.base import Reply
from surveys.models import Message
from surveys.rehearsal.run import rehearse
from tests.support.processes import Web
from tests.support.studies import make_study


class CoreCounter:
    def reply(self, conversation):
        return Reply(f"I may use {len(os.sched_getaffinity(0))} cores.")


@pytest.mark.django_db(transaction=True)
def test_the_event_loop_keeps_to_one_core_and_a_bot_does_not(tmp_path, settings):
    settings.EVALSITE_BOTS = {"counter": f"{__name__}:CoreCounter"}
    study = make_study(bots={"a": {"kind": "python", "plugin": "counter"}})
    with Web(tmp_path / "web.log", EVALSITE_BOTS=f"counter={__name__}:CoreCounter") as web:
        assert rehearse(study, 1, [web.url]).finished == 1
        assert len(os.sched_getaffinity(web.child.pid)) == 1
    assert Message.objects.filter(text=f"I may use {len(os.sched_getaffinity(0))} cores.")
