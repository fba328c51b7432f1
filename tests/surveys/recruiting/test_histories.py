"""EVALSITE_HISTORIES=1000 runs more, and 100:200 those seeds. -s shows what they went through."""

import os
from collections import Counter

from django.db import transaction

from tests.surveys.recruiting.history import History
from tests.surveys.recruiting.history_by_hand import HistoryByHand

SEEDS = range(*map(int, os.environ.get("EVALSITE_HISTORIES", "12").split(":")))


def run_all(kind, new_world):
    events = Counter()
    for seed in SEEDS:
        with transaction.atomic():
            history = kind(new_world, seed)
            try:
                history.run()
            except BaseException as error:
                error.add_note(f"In the history with seed {seed}: {history.log}")
                raise
            transaction.set_rollback(True)
        events += history.events
    print(f"\n{len(SEEDS)} histories:", {str(name): count for name, count in events.items()})
    return events


def test_nobody_is_paid_twice_or_forgotten_and_the_cap_holds(new_world):
    events = run_all(History, new_world)
    # Histories in which nothing happens would pass too.
    troubles = ("crash", "stall", "lost", "throttled", "failed", "failed late", "repeated")
    assert all(events[name] for name in (*troubles, "reward", "bonus", "owed"))
    on_site = ("withdrew", "decided on the site", "paid on the site", "left out")
    assert all(events[name] for name in on_site)


def test_the_books_hold_by_link_and_without_a_token(new_world):
    events = run_all(HistoryByHand, new_world)
    assert all(events[name] for name in ("crash", "reward", "bonus", "batch", "unpaid at a stop"))
