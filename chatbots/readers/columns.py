"""What the user says about a file's columns. Whatever is left unsaid, the readers work out."""

from collections.abc import Sequence
from dataclasses import dataclass

from chatbots.readers.cures import Cure, OptionError

NONE = "none"  # As a rater or item column: the file has none, whatever its headings suggest.
FILE = "file"  # As a bot column: each file holds one bot, which takes the file's name.
GIVE_THE_CODES = Cure(
    "List the codes for the first bot, the second, a tie and both bad with {}, as in a,b,c.",
    "winner_codes",
)

Names = str | Sequence[str] | None  # A list, or one text with commas between the names.


@dataclass(frozen=True)
class Columns:
    bot: tuple[str, ...] = ()  # Two for votes.
    winner: str = ""
    codes: tuple[str, ...] = ()  # How a winner is written: first, second, tie and both bad.
    rater: str = ""
    item: str = ""
    ratings: tuple[str, ...] = ()
    wide: tuple[str, ...] = ()  # The bots that the headings name, if each has its own columns.
    scales: tuple[tuple[str, ...], ...] = ()  # The words of each scale, lowest first.
    set_aside: tuple[str, ...] = ()  # A judge's scores, which are never people's ratings.
    keep_unrated: bool = False  # A judge may have scored rows that no person rated.
    among_others: bool = False  # The file is one of several sources, and may lack a named column.

    @classmethod
    def given(
        cls,
        bot_column: Names = None,
        winner_column: str | None = None,
        rater_column: str | None = None,
        item_column: str | None = None,
        ratings: Names = None,
        wide: Names = None,
        scale: Sequence[Names] | None = None,
        winner_codes: Names = None,
    ) -> "Columns":
        """From the flags of `report`, or the keywords of `load`."""
        scales: list[Names] = [scale] if isinstance(scale, str) else list(scale or ())
        if scales and all(isinstance(word, str) and "," not in word for word in scales):
            scales = [list(map(str, scales))]  # The words of one scale.
        columns = cls(
            bot=split_names(bot_column),
            winner=(winner_column or "").strip(),
            codes=split_names(winner_codes),
            rater=(rater_column or "").strip(),
            item=(item_column or "").strip(),
            ratings=split_names(ratings),
            wide=split_names(wide),
            scales=tuple(map(split_names, scales)),
        )
        for words in columns.scales:
            if len({word.casefold() for word in words}) < max(len(words), 2):
                raise OptionError(
                    f"The scale {', '.join(words)!r} needs two or more different words.",
                    Cure("Put them in {} from lowest to highest, as in Bad,Fair,Good.", "scale"),
                )
        if (
            columns.codes
            and not 2 <= len({*map(str.casefold, columns.codes)}) == len(columns.codes) <= 4
        ):
            raise OptionError("Votes have two to four different codes.", GIVE_THE_CODES)
        return columns

    @property
    def named(self) -> list[str]:
        """Every heading that the user gave."""
        names = (*self.bot, self.winner, self.rater, self.item, *self.ratings, *self.set_aside)
        return [name for name in names if name and name.casefold() not in (NONE, FILE)]


def split_names(given: Names) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else given or ()
    return tuple(filter(None, (str(name).strip() for name in names)))
