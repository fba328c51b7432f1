"""Whom to ask back for a later wave, and whether a way of recruiting can reach anyone."""

import csv
import io

from chatbots.errors import UserError
from surveys.marketplaces.interface import ANONYMOUS
from surveys.marketplaces.recruiters import recruiter_for
from surveys.models import Recruitment, Study
from surveys.sitting.demand import outstanding
from surveys.sitting.waves import awaited, awaited_on, invitation, invited


def require_awaited(study: Study, origin: str) -> None:
    for wave in (study, *study.earlier[:-1]):
        if wave.follows and wave.follows.name != wave.protocol.follows:
            raise UserError(
                f"{wave.name} follows an earlier version of {wave.protocol.follows}. To follow "
                "the present one, save its file again."
            )
    if not invited(study, origin).exists():
        cure = "Rehearse that study first." if origin == "simulated" else "Origins are never mixed."
        raise UserError(
            f"No {origin} worker has finished {study.protocol.follows} with work that counts, "
            f"so {study.name} has nobody to invite. {cure}"
        )
    if not awaited(study, origin).exists():
        raise UserError(
            f"Every {origin} worker who finished {study.protocol.follows} has had their turn in "
            f"{study.name}."
        )


def unplaced_people(recruitment: Recruitment) -> int:
    """How many it can reach and has no place for yet."""
    study, name = recruitment.study, recruitment.get_via_display()
    if not recruiter_for(recruitment).invites:
        raise UserError(f"{name} cannot offer a later wave to chosen people. Use a link.")
    require_awaited(study, recruitment.origin)
    if not (reached := awaited_on(recruitment).count()):
        raise UserError(
            f"None of the people whom {study.name} waits for came through {recruitment}. "
            "Use the way that they came by, or a link."
        )
    return reached - (outstanding(recruitment) if recruitment.pk else 0)


def invitation_list(recruitment: Recruitment) -> str:
    """A CSV file of those who can still take part. The code is the one from their first wave."""
    study, is_link = recruitment.study, recruitment.via == Recruitment.Via.LINK
    if not study.follows_id:
        raise UserError(f"{study.name} follows no other study, so it has nobody to invite.")
    if recruitment.status == Recruitment.Status.STOPPED:
        raise UserError(f"{recruitment} is stopped, so it admits nobody. Post new places first.")
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    rows.writerow(["rater", "worker", *["code", "link"] * is_link])
    people = awaited_on(recruitment).values_list("rater", "worker_id", "source", "submission__code")
    for rater, worker, source, code in people:
        link = f"{recruitment.entry_url}?worker={invitation(study, rater)}"
        own = [code if source == Recruitment.Via.LINK else "", link]
        rows.writerow([rater, "" if worker.startswith(ANONYMOUS) else worker, *own * is_link])
    return text.getvalue()
