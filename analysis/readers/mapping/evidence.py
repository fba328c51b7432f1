"""What a column's heading says about whether it is a rating."""

import re

from analysis.metrics import METRICS
from chatbots.readers.headings import ITEMS, RATER, RATER_OR_SCORE
from chatbots.tables import snake_case

OWN_COLUMNS = {"origin", "standing", "flagged", "signature", "notice", "log_outcome", *METRICS}
IDENTIFIER = re.compile(
    r"(.*_)?(id|index|idx|seed|date|time|timestamp|seconds|duration|number|no)"
    r"|n?|row|item|order|turns?|batch|trial|version|dialog(ue)?|conversation|sitting|unnamed_.*"
)
_NOT_RATINGS = {
    "it gives a place in an order": (
        r"(.*_)?(position|pos|order|round|session|sequence|seq|block|page|wave|slot|side|step"
        r"|fold|run|attempt|repeat|group|condition|arm|turn|trial|batch|version)(_\d+)?"
    ),
    "it counts or measures something": (
        r"(.*_)?(tokens?|words|chars|characters|count|ms|secs?|minutes|tstamp|epoch|year|age|usd"
        r"|reward|bonus|payment|temperature|top_[pk]|created|progress|finished|latitude|longitude)"
        r"|(n|num|number_of|max|duration|time_(taken|spent))_.*"
    ),
    "it is about the rater": r"gender|sex|education|consent.*|attention_check.*|how_old.*",
}
# These can be ratings too, of whether the length was right, say. Their numbers decide.
MEASURE_OR_RATING = re.compile(r"(.*_)?(length|latency|cost|price)")
COMMENT = re.compile(r"(.*_)?(comments?|notes?|feedback|reasons?|remarks?|explanation)")


def why_no_rating(heading: str) -> str:
    """Why numbers under this heading rate nothing. It is empty if they may."""
    name = snake_case(heading)
    if name in OWN_COLUMNS:
        return "evalsite's own column"
    # A whole sentence may end on any word, as "The bot chose the right words" does.
    if heading.count(" ") > 3 and not name.startswith(("how_old", "what_is_your")):
        return ""
    is_rater = RATER.fullmatch(name) and name not in RATER_OR_SCORE
    if is_rater or any(pattern.fullmatch(name) for pattern in (IDENTIFIER, *ITEMS)):
        return "an identifier, a count or a time"
    return next((why for why, pattern in _NOT_RATINGS.items() if re.fullmatch(pattern, name)), "")
