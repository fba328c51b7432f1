"""Rehearsals that run inside the server, and what becomes of one when the server stops."""

import logging
import threading

from django.db import connection

from chatbots.errors import UserError
from evalsite.stopping import take_looks
from surveys.lib.outages import OUTAGES, log_fault
from surveys.models import Heartbeat, Origin, Recruitment, Study
from surveys.rehearsal import run

logger = logging.getLogger(__name__)

# A running rehearsal notes the time in the database, so that any process can tell when it has died.
REHEARSAL = Heartbeat.Kind.REHEARSAL
BEAT_SECONDS = 1
DEAD_AFTER = Heartbeat.DEAD_AFTER[REHEARSAL]
_rehearsing = threading.Lock()  # One at a time, since it shares the server with real workers.


def start(study: Study, workers: int, site: str, via: str, actor: str) -> None:
    run.check_rehearsable(study, workers)
    if not _rehearsing.acquire(blocking=False):
        raise UserError("A rehearsal is running already. Try again when it has ended.")
    arguments = (study, workers, site, via, actor)
    threading.Thread(target=_rehearse, args=arguments, name="rehearsal", daemon=True).start()


def end_dead_rehearsals() -> None:
    """Send home the simulated workers of a server that has stopped, and free their places."""
    if _rehearsing.locked():
        return
    silent = Heartbeat.objects.dead(REHEARSAL)
    for heartbeat in silent:
        study = Study.objects.get(pk=heartbeat.subject)
        posted = study.recruitments.filter(
            origin=Origin.SIMULATED, created_at__lt=heartbeat.seen_at + DEAD_AFTER
        )
        for recruitment in posted.exclude(status=Recruitment.Status.STOPPED):
            run.call_off(recruitment, "evalsite")
        if silent.filter(pk=heartbeat.pk).delete()[0]:
            run.note(study, "evalsite", "ended the rehearsal, because the server had stopped.")


def _rehearse(study: Study, workers: int, site: str, via: str, actor: str) -> None:
    ended = threading.Event()
    heart = threading.Thread(target=_beat, args=(study.pk, ended), daemon=True)
    heart.start()
    try:
        run.rehearse(study, workers, [site], via=via, actor=actor, take_looks=take_looks)
    except UserError as error:
        run.note(study, actor, f"could not rehearse. {error}")
    except Exception:
        logger.exception("A rehearsal crashed.")
        run.note(study, actor, "could not rehearse. The server's log says why.")
    finally:
        ended.set()
        heart.join()
        _rehearsing.release()
        connection.close()


def _beat(study_id: int, ended: threading.Event) -> None:
    try:
        while not ended.is_set():
            try:
                Heartbeat.beat(REHEARSAL, study_id)
            except OUTAGES as fault:
                log_fault("A rehearsal could not report in", fault)
                connection.close()
            ended.wait(BEAT_SECONDS)
        Heartbeat.objects.filter(kind=REHEARSAL, subject=study_id).delete()
    finally:
        connection.close()
