"""What a column's heading says about whether it names a bot, a rater, an item or a winner."""

import re
from collections.abc import Iterator, Sequence

from chatbots.readers.table import Column
from chatbots.tables import snake_case

# The first of these that a file has is the rater, whatever else it has.
RATER_HEADINGS = [
    f"{who}{suffix}"
    for who in ("rater", "worker", "annotator", "participant")
    for suffix in ("", "_id")
]

BOT_WORD = "(chat_?bot|bot|system|model|agent|assistant|llm)"
BOT = re.compile(rf"{BOT_WORD}(_?(name|nickname|id|label))?")
ASKS_FOR_BOT = re.compile(rf"(which|what)_{BOT_WORD}_(?!.*(prefer|better|best|more|most|worse)).*")
RATER = re.compile(
    r"(rater|worker|annotator|participant|label+er|judge|evaluator|assessor|reviewer|coder|grader"
    r"|respondent|subject|turker|user)(_?(id|name|code|number|no|hash|id_hashed))?"
    r"|prolific_?p?id|pid|author_?user_?id|e_?mail(_address)?|(.*_)?your_((prolific|worker|participant)_id|name)"
)
# In a log of chats, this names the person who chatted.
AUTHOR = re.compile(r"(user|worker|participant|author)(_?id)?|prolific_?p?id")
# A column of numbers with one of these headings may hold a judge's scores.
RATER_OR_SCORE = {"judge", "grader", "reviewer", "evaluator"}
# In order of preference: what many dialogues share comes before what one dialogue is.
ITEMS = [
    re.compile(pattern)
    for pattern in (
        r"item(_?(id|name|number|no))?",
        r"(task|prompt|question|scenario|context)_?(id|number|no)",
        r"task|prompt|scenario",
        r"(transcript|conversation|conv|dialog(ue)?|chat|example|sample|stimulus|pair|trace)_?id"
        r"|transcript|conversation|stimulus",
    )
]
WINNER = re.compile(r"winner|vote|preference|preferred|choice|chosen|better|verdict|selected")
SIDES = [("a", "b"), ("left", "right"), ("1", "2"), ("first", "second"), ("x", "y"), ("0", "1")]
# ParlAI calls a speaker after its class, and numbers the two sides of a self-chat.
GENERIC_SPEAKER = re.compile(
    r".*_[12]|.*(generator|transformer|ranker|seq2seq|agent).*"
    r"|(chat)?bot|model|assistant|system|ai|speaker ?\d",
    re.IGNORECASE,
)


def is_known(heading: str) -> bool:
    """Whether a row that holds this text is likely to be the header."""
    name = snake_case(heading[:200])
    patterns = (BOT, ASKS_FOR_BOT, RATER, WINNER, *ITEMS)
    return name == "timestamp" or any(pattern.fullmatch(name) for pattern in patterns)


def paired(columns: Sequence[Column]) -> Iterator[tuple[str, Column, Column]]:
    """Each two columns whose headings differ only in their side, after what the two share."""
    for sides in SIDES:
        firsts, seconds = ({_without(side, c.label): c for c in columns} for side in sides)
        for rest, first in firsts.items():
            if rest is not None and rest in seconds:
                yield rest, first, seconds[rest]


def _without(side: str, heading: str) -> str | None:
    """What is left of a heading without its side: `model` for `model_a` or `left_model`."""
    joint = "_?" if side.isdigit() else "_"
    found = re.fullmatch(rf"{side}|(.*?){joint}{side}|{side}_(.*)", snake_case(heading))
    return None if found is None else found[1] or found[2] or ""
