"""Takes each stopping rule's looks as they fall due. The statistics run in another process."""

import logging
from datetime import timedelta
from typing import TYPE_CHECKING

from django.apps import apps

from evalsite import other_process

if TYPE_CHECKING:
    from surveys.models import Study

logger = logging.getLogger(__name__)

RETRY_EVERY = timedelta(seconds=30)


def tend_stopping_rules() -> None:
    """The server's periodic round. A rehearsal takes its own looks."""
    from surveys.models import Chore, Origin, Study
    from surveys.sitting.looks import due_look

    # Those who were under way when a study closed can still bring a look about.
    for study in Study.objects.filter(protocol_json__contains='"stopping":{'):
        for origin in (Origin.LIVE, Origin.PILOT):
            due = due_look(study, origin)
            if due and Chore.claim(f"look {study.pk} {origin} {due.number}", RETRY_EVERY):
                take_looks(study, origin)


def take_looks(study: "Study", origin: str) -> None:
    if not other_process.can_be_used():
        take_looks_here(study, origin)
    elif (done := other_process.run(__name__, study=study.pk, origin=origin)).returncode:
        logger.error("A look at %s %s", study.name, other_process.describe_failure(done))


def take_looks_here(study: "Study", origin: str) -> None:
    from analysis.results.looks import take_due_looks  # Loads pandas and scipy.

    take_due_looks(study, origin)


if __name__ == "__main__":
    job = other_process.receive_job()
    take_looks_here(apps.get_model("surveys.Study").objects.get(pk=job["study"]), job["origin"])
