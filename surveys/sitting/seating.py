"""Opening a trial, with everything that is drawn for it stored beside it."""

from collections.abc import Sequence

from chatbots.dealing import draw_other
from chatbots.discovery import build_fact_pool
from surveys.lib.seeds import derive_seed, seeded
from surveys.models import Arm, Dialogue, Participation, Seat, Showing, Trial
from surveys.models.participation import CHATTING, time_limit
from surveys.models.tally import Counted
from surveys.sitting.assignment import Places
from surveys.sitting.personas import persona_pool
from surveys.sitting.stored import TranscriptPlaces
from surveys.sitting.tasks import choose_task
from surveys.sitting.turns import open_turn


def start_chats(
    places: Places, arms: Sequence[Arm], workers: list[Participation], *, is_fallback: bool = False
) -> None:
    """Seat one worker opposite each arm's bot, or two workers opposite each other.

    Side by side, A's dialogue is made first, so it has the lower id.
    """
    protocol = workers[0].study.protocol
    if arms[0].partner.kind == "none":  # Its trial shows nothing, and holds its place in the quota.
        _count(places, workers, [Counted(arms[0].pk)])
        _open_trial(workers[0], [])
        workers[0].update(arm=arms[0])
        return
    task = choose_task(places, workers[0], arms) if protocol.tasks else None
    if not is_fallback:
        _count(places, workers, [Counted(arm.pk, task) for arm in arms])
    columns = [_seat(arm, workers, task, at, is_fallback) for at, arm in enumerate(arms)]
    for worker in workers:
        own = [seat.pk for seats in columns for seat in seats if seat.participation == worker]
        _open_trial(worker, own)
        arm = (worker.arm_id or arms[0].pk) if protocol.has_one_partner else None
        worker.update(page=CHATTING, arm_id=arm, **time_limit(None))
    owed = None
    for seats in columns:
        owed = open_turn(seats, position=0, due_at=owed.due_at if owed else None)


def start_reading(places: TranscriptPlaces, worker: Participation, *, over_quota: bool) -> bool:
    """False if the worker has nothing more to read."""
    shown, is_check = places.next_trial(worker, over_quota=over_quota)
    if shown and not is_check:
        _count(places, [worker], shown)
    if shown:
        _open_trial(worker, [each.stored_seat or 0 for each in shown], is_check=is_check)
    return bool(shown)


def _count(places: Places, workers: list[Participation], shown: list[Counted]) -> None:
    """Call it before their trials are stored, or a fresh count would include them twice."""
    places.tally.add([(worker.order, shown) for worker in workers])
    places.tally.save()


def _seat(
    arm: Arm, workers: list[Participation], task: int | None, column: int, is_fallback: bool
) -> list[Seat]:
    """A new dialogue's seats, by side."""
    first = workers[0]
    study, protocol = first.study, first.study.protocol
    # Two dialogues side by side share their personas and their first speaker, but no sampling.
    seed = derive_seed(first.seed, first.order)
    dialogue = Dialogue.objects.create(
        study=study,
        arm=arm,
        origin=first.origin,
        task_id=task,
        seed=derive_seed(seed, "column", column) if column else seed,
        is_fallback=is_fallback,
    )
    pool = persona_pool(study)
    seats = [
        Seat(kind=Seat.Kind.HUMAN, participation=worker, order=worker.order, persona=worker.persona)
        for worker in workers
    ]
    if len(seats) == 1:
        persona = draw_other(pool, [first.persona], seeded(seed, "persona"))
        settings = arm.partner.model_dump(mode="json")
        kind = Seat.Kind.WIZARD if arm.partner.kind == "wizard" else Seat.Kind.BOT
        seats.append(Seat(kind=kind, persona=persona, bot_settings=settings))
    if protocol.chat.first_speaker == "bot":
        seats.reverse()
    elif protocol.chat.first_speaker == "random":
        seeded(seed, "first speaker").shuffle(seats)

    facts = [fact for persona in pool for fact in persona]
    for side, seat in enumerate(seats):
        seat.dialogue, seat.side = dialogue, side
        if seat.participation and pool:
            seat_seed = derive_seed(seed, side)
            seat.fact_pool = build_fact_pool(
                seat.persona, facts, seat_seed, protocol.discovery.pool_size
            )
            rng = seeded(seat_seed, "guess")
            true = seats[1 - side].persona
            seat.guess_options = rng.sample([true, draw_other(pool, [true, seat.persona], rng)], 2)
    return Seat.objects.bulk_create(seats)


def _open_trial(worker: Participation, seat_ids: list[int], *, is_check: bool = False) -> None:
    trial = Trial.objects.create(participation=worker, order=worker.order, is_check=is_check)
    Showing.objects.bulk_create(
        Showing(trial=trial, position=at, seat_id=seat) for at, seat in enumerate(seat_ids)
    )
