"""Which columns of numbers are known to be ratings. The user is asked about the others."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from analysis.metrics import METRICS
from analysis.readers.mapping.rating_values import Rating
from chatbots.readers.headings import ITEMS, RATER, RATER_OR_SCORE
from chatbots.readers.layouts.logged import PERSONA_GUESS
from chatbots.readers.table import Column, Table
from chatbots.tables import snake_case

FEWEST_ROW_NUMBERS = 12  # A shorter run of 1, 2, 3 may be ratings that happen to rise.
FEWEST_ALIKE = 8  # Fewer rows or raters than this may well agree by chance.
SMALLEST_CODE = 100_000

OWN_COLUMNS = {"origin", "standing", "flagged", "signature", "notice", "log_outcome", *METRICS}
IDENTIFIER = re.compile(
    r"(.*_)?(id|index|idx|seed|date|time|timestamp|seconds|duration|number|no)"
    r"|n?|row|item|order|turns?|batch|trial|version|dialog(ue)?|conversation|sitting|unnamed_.*"
)
# These say what a column is, even if its numbers look like a scale.
HEADINGS = {
    "it gives a place in an order": (
        r"(.*_)?(position|pos|order|round|session|sequence|seq|block|page|wave|slot|side|step"
        r"|fold|run|attempt|repeat|group|condition|arm|turn|trial|batch|version)(_\d+)?"
    ),
    "it counts or measures something": (
        r"(.*_)?(tokens?|words|chars|characters|count|ms|secs?|minutes|tstamp|epoch|year|age|usd"
        r"|reward|bonus|payment|temperature|top_[pk]|penalty|created|progress|finished|latitude"
        r"|longitude|rt|elapsed)|(n|num|number_of|max|duration|time_(taken|spent))_.*"
    ),
    "it is about the rater": r"gender|sex|education|consent.*|attention_check.*",
}
ASKS_ABOUT_RATER = re.compile(
    r"(^|_)(how_old|(you|i)_(consent|agree_to_(take_part|participate))|attention_check"
    r"|how_(often|frequently)_do_you|how_familiar_are_you"
    r"|your_(age|gender|sex|education|highest|income|occupation|ethnicity|native|first_language))"
)
# These can be ratings too, of whether the length was right, say. Their numbers decide.
MEASURE_OR_RATING = re.compile(r"(.*_)?(length|latency|cost|price)")
NAMES_A_RATING = re.compile(
    r"(.*_)?(scores?|ratings?|rate|overall|quality|stars|grade|thumbs(_up)?|enjoy\w*|engag\w+"
    r"|\w{3,}(ful|ness)|natural|fluen(t|cy)|coheren(t|ce)|consisten(t|cy)|relevan(t|ce)|correct"
    r"|accura(te|cy)|clarity|safety|empathy|warmth|satisf\w+|humou?r)(_\d+)?"
    r"|(please_)?rate_.*|how_(?!many|much_time|long|old).*"
)


def why_no_rating(column: Column) -> str:
    """What the heading or the question says that a column is instead, if anything."""
    name = snake_case(column.label)
    if name in OWN_COLUMNS:
        return "evalsite's own column"
    if ASKS_ABOUT_RATER.search(f"{name}_{snake_case(column.text)}"):
        return "it is about the rater"
    # A whole sentence may end on any word, as "The bot chose the right words" does.
    phrases = [snake_case(text) for text in (column.label, column.text) if text.count(" ") < 4]
    if name in phrases:
        is_rater = RATER.fullmatch(name) and name not in RATER_OR_SCORE
        if is_rater or any(pattern.fullmatch(name) for pattern in (IDENTIFIER, *ITEMS)):
            return "an identifier, a count or a time"
    found = (why for why, form in HEADINGS.items() for text in phrases if re.fullmatch(form, text))
    return next(found, "")


def why_no_rating_by_value(rating: Rating) -> str:
    values = rating.numbers
    counts_up = values == [values[0] + step for step in range(len(values))]
    if counts_up and len(values) >= FEWEST_ROW_NUMBERS:
        return "it numbers the rows"
    if min(values) >= SMALLEST_CODE:
        return "its numbers are too large for ratings"
    is_measure = MEASURE_OR_RATING.fullmatch(snake_case(rating.column.label))
    return "it counts or measures something" if is_measure and _range(rating) > (10, False) else ""


def known_ratings(
    table: Table, candidates: Sequence[Rating], raters: Sequence[str]
) -> list[Rating]:
    """Those for which there is evidence, with one that has strong evidence first."""
    # A field deep inside a record, such as an argument of a call, is part of something else.
    near = [r for r in candidates if r.column.heading.count(".") < 2 or _is_stated(table, r)]
    near = [r for r in near if not _belongs_to_raters(r, raters)] or near
    scales = [rating for rating in near if rating.labels or _is_scale(rating)]
    # Beside a scale, a "score" between 0 and 1 is more often a machine's than a person's.
    named = [r for r in near if _is_named(r) and not (scales and _range(r) == (1, True))]
    strong = [rating for rating in near if rating in scales or rating in named]
    stated = [rating for rating in near if _is_stated(table, rating)]
    kinds = {_kind(table, rating) for rating in (*strong, *stated)}
    if not kinds:  # The only candidate, or several that are all alike.
        varied = [r for r in near if not (table.has_chats and _is_constant(r))]
        are_alike = len(set(map(_range, varied))) == 1 and _range(varied[0])[0] <= 100
        return varied if len(varied) == 1 or are_alike else []
    alike = [r for r in near if _kind(table, r) in kinds - {None} and not _are_codes(r)]
    is_plain = table.layout == "a spreadsheet"
    yes_or_no = [rating for rating in near if is_plain and set(rating.numbers) == {0, 1}]
    known = [rating for rating in near if rating in (*strong, *stated, *alike, *yes_or_no)]
    first = [rating for rating in strong if rating.column.name != PERSONA_GUESS][:1]
    return known if known[0] in stated and not first else list(dict.fromkeys([*first, *known]))


def _is_stated(table: Table, rating: Rating) -> bool:
    column = rating.column
    is_response = column.heading.startswith(("response.", "responses.")) and not table.has_chats
    return column.is_answer or is_response or column.name == PERSONA_GUESS


def _is_named(rating: Rating) -> bool:
    texts = (rating.column.label, rating.column.text, rating.column.heading.rpartition(".")[2])
    return any(NAMES_A_RATING.fullmatch(snake_case(text)) for text in texts)


def _range(rating: Rating) -> tuple[float, bool]:
    """The top of the usual scale that would hold its numbers, and whether they have decimals."""
    points = set(rating.numbers)
    top = next((top for top in (1, 10, 100) if max(map(abs, points)) <= top), float("inf"))
    return top, any(point % (1 if top == 1 else 0.5) for point in points)


def _is_scale(rating: Rating) -> bool:
    """Three or more points up to 10, or whole numbers from near 0 to near 100."""
    points = set(rating.numbers)
    is_slider = _range(rating) == (100, False) and min(points) <= 15 and max(points) >= 85
    return len(points) > 2 and (is_slider or _range(rating) in ((1, False), (10, False)))


def _kind(table: Table, rating: Rating) -> object:
    """Columns of one kind are ratings if one is. In a log they must also lie in one object."""
    outer = rating.column.heading.rpartition(".")[0] if table.has_chats else "table"
    return (outer, _range(rating)) if outer else None


def _is_constant(rating: Rating) -> bool:
    return len(set(rating.numbers)) == 1 and len(rating.numbers) >= FEWEST_ALIKE


def _are_codes(rating: Rating) -> bool:
    return set(rating.numbers) <= {1, 2} or set(rating.numbers) <= {0, 1} or _is_constant(rating)


def _belongs_to_raters(rating: Rating, raters: Sequence[str]) -> bool:
    """It differs between raters, and never between one rater's rows, as their schooling does."""
    given = defaultdict(list)
    for rater, value in zip(raters, rating.values, strict=False):
        if rater and value is not None:
            given[rater].append(value)
    again = [set(values) for values in given.values() if values[1:]]
    is_fixed = len(again) >= FEWEST_ALIKE and all(len(values) == 1 for values in again)
    return is_fixed and len(set().union(*again)) > 2 and not _is_named(rating)


def has_gaps(rating: Rating) -> bool:
    """Whether its numbers look like the codes of options, of which some were deleted or added."""
    uses = Counter(rating.numbers)
    points = sorted(uses)
    steps = [high - low for low, high in pairwise(points)]
    if rating.labels or points[0] < 1 or len(points) > 11 or steps.count(1) < 2:
        return False
    # A small sample may simply miss a point or two.
    return any(
        (high - low > 3 and points[-1] > 7) or (high - low > 1 and min(uses[low], uses[high]) >= 10)
        for low, high in pairwise(points)
    )
