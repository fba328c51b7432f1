"""Wording that messages and reports share."""

from collections.abc import Iterable


def plural(amount: float, noun: str) -> str:
    """Such as "1 vote" and "1,200 votes"."""
    return f"{amount:,.0f} {noun}{'' if amount == 1 else 's'}"


def for_terminal(text: str) -> str:
    """A terminal would act on control characters, so each but a line break becomes a space."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def in_words(name: str) -> str:
    """A question's name within a sentence. A survey's own wording is quoted."""
    words = name.replace("_", " ")
    return f"“{words[:1].upper()}{words[1:]}”" if words.endswith(("?", ".", ":", "!")) else words


def some_of(names: Iterable[str], most: int = 12) -> str:
    """A list for a message, which stays short however many names a file has."""
    names = [name if len(name) <= 60 else f"{name[:59]}…" for name in names]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
