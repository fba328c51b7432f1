"""On SQLite every chat waits while payments are stored, so they are stored together."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.growth import multiply

STEPS = ["pay --yes", "lists", "settle --batch 1 --paid", "settle --batch 1 --undo", "ledger"]


def test_paying_by_hand_takes_no_more_queries_for_more_people(new_world):
    def queries(people):
        world, counts = new_world("link", name=f"for-{people}"), {}
        world.post(1)
        world.arrive().finish()
        multiply(world.study, people)
        for step in STEPS:
            with CaptureQueriesContext(connection) as captured:
                world.recruit(*step.split())
            counts[step] = len(captured)
        assert len(world.owed()) == people
        return counts

    assert queries(12) == queries(2)
