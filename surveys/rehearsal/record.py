"""What a simulated worker saw. Only what the site acknowledged is written down."""

from dataclasses import dataclass, field
from typing import Any

REFUSED, GAVE_UP = "refused", "gave_up"


class GaveUp(Exception):
    """The site stayed out of reach, or did something that no worker could get past."""


@dataclass
class Record:
    worker_id: str
    # The participation's last status, or REFUSED at the door, or GAVE_UP. `detail` says why.
    outcome: str = ""
    detail: str = ""
    handed_back: bool = False  # The marketplace took the submission.

    # By the dialogue's order in the sitting: whether each message is the worker's, and its text.
    transcripts: dict[int, list[tuple[bool, str]]] = field(default_factory=dict)
    # By order, position and question.
    reply_answers: dict[tuple[int, int, str], Any] = field(default_factory=dict)
    # The fields of each form, by the page's name and order, such as ("rating", 0).
    forms: dict[tuple[str, int], dict[str, str]] = field(default_factory=dict)
    # Each time that the site dropped or changed a message that it had shown.
    contradictions: list[str] = field(default_factory=list)

    page_seconds: list[float] = field(default_factory=list)
    reply_seconds: list[float] = field(default_factory=list)  # From sending to the answer.
    retries: int = 0

    def saw_transcript(self, order: int, messages: list[tuple[bool, str]]) -> None:
        known = self.transcripts.get(order, [])
        if messages[: len(known)] != known:
            self.contradictions.append(f"dialogue {order}: saw {known}, and later {messages}")
        self.transcripts[order] = messages
