"""The table of the ways of recruiting. docs/programming/development.md shows how to add one."""

from django.utils.module_loading import import_string

from chatbots.errors import UserError
from surveys.marketplaces.interface import Marketplace, Recruiter
from surveys.models import Recruitment

RECRUITERS = {
    "link": "surveys.marketplaces.link.LinkRecruiter",
    "prolific": "surveys.marketplaces.prolific.recruiter.ProlificRecruiter",
    "mturk": "surveys.marketplaces.mturk.recruiter.MTurkRecruiter",
}


def recruiter_class(via: str) -> type[Recruiter]:
    if via not in RECRUITERS:
        raise UserError(f"There is no way of recruiting {via!r}. Use {', '.join(RECRUITERS)}.")
    return import_string(RECRUITERS[via])


def recruiter_for(recruitment: Recruitment) -> Recruiter:
    return recruiter_class(recruitment.via)(recruitment)


def marketplace_for(recruitment: Recruitment) -> Marketplace | None:
    if recruitment.by_hand:
        return None
    return import_string(recruiter_class(recruitment.via).marketplace)(recruitment)
