"""A participant's way in from Prolific, and back with a completion code."""

import math
import re
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from chatbots.errors import UserError
from chatbots.words import plural
from surveys.marketplaces.interface import Arrival, BadArrival, HandBack, Outcome, Quote, Recruiter
from surveys.marketplaces.money import decimal_text
from surveys.marketplaces.prolific import rules
from surveys.marketplaces.prolific.client import APP_HOST, Client, NotFound
from surveys.marketplaces.prolific.signed_url import signed_ids
from surveys.models import LedgerEntry, Posting, Recruitment, Submission
from surveys.sitting.demand import submissions_of
from surveys.study_file.protocol import Protocol

AT_WORK = ("RESERVED", "ACTIVE")
IDS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
# For each outcome: the code's type, and why the participant is asked to return, if they are.
CODES = {
    Outcome.FINISHED: ("COMPLETED", ""),
    Outcome.OUR_FAULT: ("OTHER", ""),
    Outcome.NO_CONSENT: ("NO_CONSENT", gettext_noop("You did not consent to take part.")),
    Outcome.SCREENED_OUT: (
        "OTHER",
        gettext_noop("Your first answers mean that you cannot take part."),
    ),
}
NOT_CONFIRMED = gettext_noop(
    "Prolific does not confirm this visit. Please open the study again from Prolific."
)
FEE_UNKNOWN = "The total leaves out Prolific's fee, which it shows before you publish."
OTHER_STUDY = gettext_noop("This address belongs to another study. Please tell the researcher.")
PLEASE_RETURN = gettext_noop("Please return your submission on Prolific. That carries no penalty.")


def allowed_minutes(protocol: Protocol) -> int:
    """The study's time limit, raised if need be to the least that Prolific accepts."""
    minutes = protocol.pay.minutes
    return max(protocol.recruiting.max_minutes, math.ceil(2 + 2 * minutes + 2 * math.sqrt(minutes)))


class ProlificRecruiter(Recruiter):
    endpoints = {
        Recruitment.Endpoint.LOCAL: "Prolific in the local sandbox",
        Recruitment.Endpoint.LIVE: "Prolific, with an API token",
        Recruitment.Endpoint.MANUAL: "Prolific, set up by hand",
    }
    marketplace = "surveys.marketplaces.prolific.marketplace.ProlificMarketplace"
    shares_codes = True
    invites = True
    shortest_rejection = 100
    minimum_hourly = {"USD": 800, "GBP": 600}

    def __init__(self, recruitment: Recruitment) -> None:
        super().__init__(recruitment)
        self.client = Client(recruitment)
        self.settings = recruitment.study.protocol.recruiting.prolific

    def study_url(self) -> str:
        return self.recruitment.entry_url + "?" + "&".join(f"{n}={{{{%{n}%}}}}" for n in IDS)

    def code(self, outcome: Outcome) -> str:
        """It comes from the study's secret, since anyone can read the key in the address."""
        return self.recruitment.study.pseudonym(outcome, self.recruitment.key)[1:9].upper()

    def completion_codes(self) -> list[dict[str, Any]]:
        review = {"action": "MANUALLY_REVIEW"}  # A code is shared, so it proves nothing.
        return [
            {
                "code": self.code(outcome),
                "code_type": kind,
                "actions": [
                    {"action": "REQUEST_RETURN", "return_reason": _(why)} if why else review
                ],
            }
            for outcome, (kind, why) in CODES.items()
        ]

    def quote(self, places: int, reward: int) -> Quote:
        currency = self.recruitment.currency
        if currency not in self.minimum_hourly:
            raise UserError('Prolific pays in "USD" or "GBP". Set the currency under [pay].')
        protocol = self.recruitment.study.protocol
        notes = rules.check_warnings(protocol)
        if self.recruitment.by_hand:
            return Quote(notes=(FEE_UNKNOWN, *notes))
        if (allowed := allowed_minutes(protocol)) > protocol.recruiting.max_minutes:
            notes.append(
                f"Participants get {allowed} minutes, the least that Prolific allows for a study "
                f"of {plural(protocol.pay.minutes, 'minute')}, although max_minutes is lower."
            )
        funds = self.client.ask("GET", f"workspaces/{self.workspace()}/balance/")
        # The sandbox's play money is in whichever currency the study likes.
        if funds["currency_code"] != currency and not self.recruitment.is_local:
            raise UserError(
                f"The Prolific workspace holds {funds['currency_code']}, and the study pays "
                f"{currency}. Change the currency under [pay], and check the reward."
            )
        return Quote(self.fee(places, reward), int(funds["available_balance"]), tuple(notes))

    def fee(self, places: int, reward: int) -> int:
        """What Prolific adds to the reward of each place, VAT included."""
        asked = {"reward": reward, "total_available_places": places}
        total = self.client.ask("POST", "study-cost-calculator/", asked)["total_cost"]
        return math.ceil(total / places) - reward

    def workspace(self) -> str:
        if project := self.project():
            return self.client.ask("GET", f"projects/{project}/")["workspace"]
        workspaces = self.client.list_all("workspaces/")
        if len(workspaces) != 1:
            raise UserError(
                f"This Prolific account has {len(workspaces)} workspaces. Say which one pays: "
                'set project = "ID" under [recruiting.prolific], with the id of a project in it.'
            )
        return workspaces[0]["id"]

    def project(self) -> str:
        return "" if self.recruitment.is_local else self.settings.project

    def identify(self, query: Mapping[str, str]) -> Arrival:
        participant, study, session = (query.get(name, "") for name in IDS)
        if not all(
            re.fullmatch("[0-9A-Za-z]{1,64}", each) for each in (participant, study, session)
        ):
            raise BadArrival(
                gettext_noop("This address is incomplete. Please open the study from Prolific.")
            )
        if (posting := self._posting_of(study, session)) is None:
            raise BadArrival(OTHER_STUDY)
        return Arrival(posting, participant, session)

    def _posting_of(self, study_id: str, session_id: str) -> Posting | None:
        postings = self.recruitment.postings
        if self.recruitment.by_hand:
            return postings.last() if self.settings.study_id in ("", study_id) else None
        if posting := postings.filter(remote_id=study_id).first():
            return posting
        # A quota sample runs as child studies, whose ids we never see. `verify` asks Prolific for
        # the parent, and the next sync moves the submission if the last posting was a wrong guess.
        known = submissions_of(self.recruitment).filter(session_id=session_id).first()
        return known.posting if known else postings.exclude(remote_id="").last()

    def verify(self, arrival: Arrival, query: Mapping[str, str]) -> None:
        if self.settings.secure_url:
            token = query.get("prolific_token", "")
            signed = signed_ids(self.client, token, self.recruitment.entry_url, arrival.waited)
            if not signed or any(signed.get(name) != query[name] for name in IDS):
                raise BadArrival(NOT_CONFIRMED)
            if query["STUDY_ID"] == arrival.posting.remote_id:
                return
        if not self.recruitment.by_hand:
            self._look_up(arrival, query["STUDY_ID"])

    def _look_up(self, arrival: Arrival, study_id: str) -> None:
        try:
            found = self.client.ask("GET", f"submissions/{arrival.session_id}/")
        except NotFound:
            raise BadArrival(NOT_CONFIRMED) from None
        family = {found["study_id"], found.get("parent_study_id") or found["study_id"]}
        if found.get("participant") != arrival.worker_id or study_id not in family:
            raise BadArrival(NOT_CONFIRMED)
        if not self.recruitment.postings.filter(remote_id__in=family).exists():
            raise BadArrival(OTHER_STUDY)
        if found["status"] not in AT_WORK:
            raise BadArrival(
                gettext_noop("Your submission on Prolific has ended, so you cannot start now.")
            )

    def hand_back(self, submission: Submission, outcome: Outcome) -> HandBack:
        if outcome not in CODES:
            return HandBack(PLEASE_RETURN)
        code, host = self.code(outcome), self.recruitment.sandbox_url or APP_HOST
        to_be_paid = gettext_noop(
            "Go back to Prolific to be paid. If the button fails, enter this code there."
        )
        return HandBack(
            PLEASE_RETURN if CODES[outcome][1] else to_be_paid,
            code=code,
            url=f"{host}/submissions/complete?cc={code}",
        )

    def forbidden_rejections(self, submission: Submission) -> dict[str, str]:
        return rules.forbidden_rejections(submission)

    def instructions(self) -> list[str]:
        if not self.recruitment.by_hand:
            sandbox = self.recruitment.sandbox_url
            return [f"Take the study as a participant at {sandbox}"] if sandbox else []
        study = self.recruitment.study
        allowlist = f"Give it a custom allowlist of the ids in `recruit invitations {study.name}`."
        return [
            f"On Prolific, paste this as the study's URL: {self.study_url()}",
            *[allowlist] * bool(study.follows_id),
            *(
                f"Add the completion code {self.code(outcome)} ({outcome}), with the action "
                + ('"Request a return".' if why else '"Manually review".')
                for outcome, (_, why) in CODES.items()
            ),
        ]

    def payment_lists(self, entries: list[LedgerEntry]) -> dict[str, str]:
        """What Prolific's two bulk forms take: participant ids, and ids with decimal amounts."""
        approve, bonuses = "", ""
        for entry in entries:
            assert entry.submission
            if entry.kind == LedgerEntry.Kind.APPROVE:
                approve += f"{entry.submission.worker_id}\n"
            else:
                bonuses += f"{entry.submission.worker_id},{decimal_text(entry.amount)}\n"
        return {"prolific-approve.txt": approve, "prolific-bonuses.txt": bonuses}
