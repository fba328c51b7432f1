"""A worker's way in from a HIT's frame, and back through externalSubmit."""

import re
from collections.abc import Mapping

from django.utils.translation import gettext_noop

from chatbots.errors import UserError
from surveys.marketplaces.interface import Arrival, BadArrival, HandBack, Outcome, Quote, Recruiter
from surveys.marketplaces.money import decimal_text, minor_units
from surveys.models import LedgerEntry, Recruitment, Submission

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
SUBMIT_HOSTS = {"sandbox": "https://workersandbox.mturk.com", "live": "https://www.mturk.com"}
LONGEST_TITLE = 128
CLOSED = "AWS closed Mechanical Turk on 2026-09-30. Its addresses are not expected to answer."


def fee_on(cents: int, masters: bool = False) -> int:
    """For HITs of under ten assignments and for bonuses. Each part is rounded half up."""
    return max(1, (cents * 20 + 50) // 100) + ((cents * 5 + 50) // 100 if masters else 0)


class MTurkRecruiter(Recruiter):
    """No arrival is verified: the API shows no work in progress. Only what it reports is paid."""

    endpoints = {
        Recruitment.Endpoint.LOCAL: "Mechanical Turk in the local sandbox",
        Recruitment.Endpoint.SANDBOX: "Mechanical Turk's own sandbox (closed by AWS)",
        Recruitment.Endpoint.LIVE: "Mechanical Turk (closed by AWS)",
    }
    marketplace = "surveys.marketplaces.mturk.marketplace.MTurkMarketplace"
    minimum_hourly = {"USD": 725}  # Mechanical Turk set none. This is the US federal minimum wage.

    def quote(self, places: int, reward: int) -> Quote:
        from surveys.marketplaces.mturk.client import Client  # Loads boto3, which is slow.

        protocol = self.recruitment.study.protocol
        if self.recruitment.currency != "USD":
            raise UserError('Mechanical Turk pays in dollars. Set currency = "USD" under [pay].')
        if len(protocol.title) > LONGEST_TITLE:
            raise UserError(f"A HIT's title holds {LONGEST_TITLE} characters. Shorten the title.")
        balance = Client(self.recruitment).ask("get_account_balance")["AvailableBalance"]
        return Quote(
            fee=fee_on(reward, protocol.recruiting.mturk.masters),
            balance=minor_units(balance),
            notes=() if self.recruitment.is_local else (CLOSED,),
        )

    def identify(self, query: Mapping[str, str]) -> Arrival | None:
        assignment, worker = query.get("assignmentId", PREVIEW), query.get("workerId", "")
        if assignment == PREVIEW:
            return None
        if not re.fullmatch("[A-Z0-9]{1,64} A[A-Z0-9]{1,63}", f"{assignment} {worker}"):
            raise BadArrival(
                gettext_noop("This address is incomplete. Open the HIT again from your queue.")
            )
        # A HIT whose creation we never heard back about is already on offer, with no id here.
        ours = self.recruitment.postings.filter(remote_id__in=[query.get("hitId", ""), ""])
        if (posting := ours.filter(places__gt=0).order_by("-remote_id").first()) is None:
            raise BadArrival(
                gettext_noop("This HIT does not belong to this study. Please return it.")
            )
        return Arrival(posting, worker, assignment)

    def hand_back(self, submission: Submission, outcome: Outcome) -> HandBack:
        if outcome not in (Outcome.FINISHED, Outcome.OUR_FAULT):
            return HandBack(
                gettext_noop("Please return the HIT. That does not affect your approval rate.")
            )
        # Never turkSubmitTo, which anyone can forge.
        host = self.recruitment.sandbox_url or SUBMIT_HOSTS[self.recruitment.endpoint]
        fields = {"assignmentId": submission.session_id, "code": submission.code}
        if self.recruitment.is_local:  # The sandbox has no login to tell it who is submitting.
            fields["workerId"] = submission.worker_id
        return HandBack(
            gettext_noop("Submit the HIT to be paid. If that fails, send the requester this code."),
            code=submission.code,
            form_action=f"{host}/mturk/externalSubmit",
            form_fields=fields,
        )

    def instructions(self) -> list[str]:
        sandbox = self.recruitment.sandbox_url
        return [f"Take the HIT as a worker at {sandbox}"] if sandbox else []

    def payment_lists(self, entries: list[LedgerEntry]) -> dict[str, str]:
        """Mechanical Turk has no way to pay those who never submitted, so only they are listed."""
        return {"mturk-owed.csv": "".join(_line(entry) for entry in entries)}


def _line(entry: LedgerEntry) -> str:
    assert entry.submission
    return f"{entry.submission.worker_id},{decimal_text(entry.amount)}\n"
