"""The console's search, and its list by disagreement, among many stored transcripts.

python -m tests.benchmarks.search [--transcripts N]

Each transcript has twelve messages, and every tenth has a tool call. A fifth have three ratings.
"""

import argparse
import random
import time

from tests.benchmarks.scratch_site import scratch_site

MESSAGES, MOST_SECONDS = 12, 2
SENTENCE = "the a my order flight was not very late and I’d like help with it today thanks please"
QUERIES = [{}, {"q": "zebra"}, {"q": "order late"}, {"q": '"very late" thanks'}]


def large_study(folder, count):
    from django.utils import timezone

    from surveys import models
    from tests.support.sitting import Worker
    from tests.surveys.test_transcripts import log_of, reading

    study, rng = reading(log_of(folder)), random.Random(0)
    arm, now = study.arms.first(), timezone.now()
    workers = [Worker.entering(study).participation for _ in range(3)]
    dialogues = models.Dialogue.objects.bulk_create(
        models.Dialogue(study=study, arm=arm, status="stored", name=f"t{n}", seed=0)
        for n in range(count)
    )
    call = {"kind": "tool", "name": "find", "arguments": "{}", "result": "No luck. " * 100}
    models.Message.objects.bulk_create(
        models.Message(
            dialogue=dialogue,
            position=at,
            text=" ".join(rng.choices(SENTENCE.split(), k=20)),
            steps=[call] * (at == 1 and dialogue.pk % 10 == 0),
        )
        for dialogue in dialogues
        for at in range(MESSAGES)
    )
    seats = models.Seat.objects.bulk_create(
        models.Seat(dialogue=dialogue, side=0, kind="human") for dialogue in dialogues[::5]
    )
    for worker in workers:
        trials = models.Trial.objects.bulk_create(
            models.Trial(participation=worker, order=n, rated_at=now) for n in range(len(seats))
        )
        models.Showing.objects.bulk_create(
            models.Showing(trial=trial, seat=seat)
            for trial, seat in zip(trials, seats, strict=True)
        )
        about = {"participation": worker, "question": "engagingness"}
        models.Answer.objects.bulk_create(
            models.Answer(**about, seat=seat, value=rng.randint(1, 5)) for seat in seats
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", type=int, default=20_000)
    options, seconds = parser.parse_args(), []
    with scratch_site() as folder:
        from django.test.utils import setup_test_environment

        from tests.support.console import Console

        setup_test_environment()
        large_study(folder, options.transcripts)
        console = Console()
        console.get("dialogues/")
        for query in [*QUERIES, {"order": "disagreement"}]:
            started = time.process_time()
            assert console.get("dialogues/", **query).status_code == 200
            seconds.append(time.process_time() - started)
            print(f"{seconds[-1]:.2f} s of CPU for {query or 'the plain list'}")
    raise SystemExit(max(seconds) > MOST_SECONDS)
