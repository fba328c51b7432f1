"""The four kinds of trial. Code that differs by kind asks `protocol.trial_kind`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from django.utils.translation.trans_null import gettext_noop  # It needs no settings.

from surveys.study_file import default_texts


@dataclass(frozen=True, eq=False)
class TrialKind:
    # What is assigned. `surveys.sitting.demand.PLACES` names the class that does it.
    is_live: bool  # The worker chats, where otherwise they read stored transcripts.
    shows: int  # How many dialogues at once.

    # What workers are shown.
    default_texts: Mapping[str, str]
    rules_template: str
    rating_template: str
    start_button: str
    task_heading: str
    numbered: str  # In the row of steps above each page.

    # What is counted, and how it is described to the researcher.
    noun: str
    quota_key: str  # The key to raise for more ratings.
    activity: str
    described: str

    @property
    def has_partner(self) -> bool:
        """Whether it is one live chat, so that workers can be asked about "your partner"."""
        return self.is_live and self.shows == 1

    @property
    def is_pair(self) -> bool:
        return self.shows == 2


CHAT = TrialKind(
    is_live=True,
    shows=1,
    default_texts={},  # Those of the protocol's own fields.
    rules_template="surveys/_chat_rules.html",
    rating_template="surveys/rating.html",
    start_button=gettext_noop("Start the chat"),
    task_heading=gettext_noop("Your task"),
    numbered=gettext_noop("Chat %(number)s of %(total)s"),
    noun="dialogue",
    quota_key="dialogues_per_bot",
    activity="chat with these partners, drawn at random among the least filled",
    described="one at a time",
)
CHAT_PAIR = replace(
    CHAT,
    shows=2,
    default_texts=default_texts.SIDE_BY_SIDE,
    rating_template="surveys/comparing.html",
    noun="pair",
    described="two at a time on random sides",
)
TRANSCRIPT = replace(
    CHAT,
    is_live=False,
    default_texts=default_texts.TRANSCRIPTS,
    rules_template="surveys/_reading_rules.html",
    rating_template="surveys/reading.html",
    start_button=gettext_noop("Start reading"),
    task_heading=gettext_noop("The user's task"),
    numbered=gettext_noop("Page %(number)s of %(total)s"),
    noun="transcript",
    quota_key="raters_per_transcript",
    activity="read stored transcripts of these bots in random order",
)
TRANSCRIPT_PAIR = replace(
    TRANSCRIPT,
    shows=2,
    default_texts=default_texts.TRANSCRIPTS_SIDE_BY_SIDE,
    rating_template=CHAT_PAIR.rating_template,
    noun=CHAT_PAIR.noun,
    described=CHAT_PAIR.described,
)
