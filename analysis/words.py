"""Wording that readers, plans and reports share."""


def plural(amount: float, noun: str) -> str:
    """Such as "1 vote" and "1,200 votes"."""
    return f"{amount:,.0f} {noun}{'' if amount == 1 else 's'}"
