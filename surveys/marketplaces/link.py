"""A plain link. Each worker gets a code of their own, and the researcher pays by other means."""

import re
import secrets
from collections.abc import Mapping

from django.utils.translation import gettext_noop

from surveys.marketplaces.interface import (
    ANONYMOUS,
    Arrival,
    BadArrival,
    HandBack,
    Outcome,
    Recruiter,
)
from surveys.models import Recruitment, Submission
from surveys.sitting.waves import holder_of

DAMAGED = gettext_noop("This link is damaged. Ask whoever sent it for a new one.")


class LinkRecruiter(Recruiter):
    """Having the link is the only credential."""

    endpoints = {Recruitment.Endpoint.MANUAL: "A link"}
    invites = True

    def identify(self, query: Mapping[str, str]) -> Arrival:
        worker = query.get("worker", "").strip()
        # The first character keeps a spreadsheet from reading the id as a formula.
        if worker and not re.fullmatch(r"[^\W_][\w.@+-]{0,99}", worker):
            raise BadArrival(DAMAGED)
        posting = self.recruitment.postings.latest("pk")
        if self.recruitment.study.follows_id:
            if not (first := holder_of(self.recruitment.study, self.recruitment.origin, worker)):
                raise BadArrival(DAMAGED)
            return Arrival(posting, first.worker_id, first.rater, first.rater)
        if not worker:
            return Arrival(posting, ANONYMOUS + secrets.token_hex(12), "")
        return Arrival(posting, worker, "")

    def instructions(self) -> list[str]:
        if not (study := self.recruitment.study).follows_id:
            return super().instructions()
        return [f"Send each person their own link, from `recruit invitations {study.name}`."]

    def hand_back(self, submission: Submission, outcome: Outcome) -> HandBack:
        if outcome not in (Outcome.FINISHED, Outcome.OUR_FAULT):
            return HandBack(gettext_noop("You can close this page."))
        return HandBack(
            gettext_noop("Give this code to whoever sent you here. It shows that you took part."),
            code=submission.code,
        )
