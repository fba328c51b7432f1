"""Reading a column's numbers as people type them."""

import re
from collections.abc import Sequence

from chatbots.errors import UserError

MISSING = {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none"}
NO_ANSWER = re.compile(
    r"(n/a|n\.a\.|not applicable)(\W.*)?|na ?[-(:].*|(i )?(don['’]?t|do not) know|not sure"
    r"|prefer not to (say|answer)",
    re.IGNORECASE,
)
LARGEST = 1e12
NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?")
THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
YES_OR_NO = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "right", "correct"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", "wrong", "incorrect"), 0.0),
}

Cell = tuple[str, str]  # Where it stands, and its text.


def is_missing(text: str) -> bool:
    """Whether a cell gives no answer, perhaps with a reason, as `N/A (no errors)` does."""
    return text.lower() in MISSING or bool(NO_ANSWER.fullmatch(text))


def read_numbers(name: str, cells: Sequence[Cell]) -> list[float | None] | None:
    """A column's numbers, or None for a column that mostly holds something else."""
    texts = {i: _plain(text) for i, (_, text) in enumerate(cells) if text.lower() not in MISSING}
    strays = [i for i, text in texts.items() if not NUMBER.fullmatch(text)]
    if not texts or len(strays) > len(texts) / 2:
        return None
    if strays:
        place, text = cells[strays[0]]
        raise UserError(f"{place}: {name} is {text!r}. Write a number, or leave the cell empty.")
    decimal = _decimal_mark(name, [(cells[i][0], text) for i, text in texts.items()])
    return [
        _to_float(name, place, texts[i], decimal) if i in texts else None
        for i, (place, _) in enumerate(cells)
    ]


def read_yes_or_no(name: str, cells: Sequence[Cell]) -> list[float | None]:
    for place, text in cells:
        if text.lower() not in MISSING | YES_OR_NO.keys():
            raise UserError(f"{place}: {name} is {text!r}. Write 1 for right and 0 for wrong.")
    return [YES_OR_NO.get(text.lower()) for _, text in cells]


def _plain(text: str) -> str:
    text = text.replace("−", "-").removeprefix("'").removesuffix("%").strip()
    return re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", text)


def _decimal_mark(name: str, cells: Sequence[Cell]) -> str:
    """A comma only if some cell, such as 3,5, cannot mean anything else."""
    marks = {
        re.findall("[.,]", text)[-1]
        for _, text in cells
        if not THOUSANDS_OR_DECIMALS.fullmatch(text) and re.search("[.,]", text)
    }
    if marks == {","}:
        return ","
    for place, text in cells:
        if "," in text and "." not in text and ("." not in marks or "," in marks):
            raise UserError(
                f"{place}: {name} is {text!r}, and the column does not show whether its commas "
                "mark decimals or thousands. Write every number like 1234.5."
            )
    return "."


def _to_float(name: str, place: str, text: str, decimal: str) -> float:
    thousands = "," if decimal == "." else "."
    plain = re.sub(rf"(?<=\d)[{thousands}](?=\d{{3}}\b)", "", text).replace(decimal, ".")
    try:
        if abs(number := float(plain)) < LARGEST:
            return number
    except ValueError:
        pass
    raise UserError(f"{place}: {name} is {text!r}. Write a rating like 4 or 3.5.")
