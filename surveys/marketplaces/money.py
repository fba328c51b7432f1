"""Amounts are integers in minor units everywhere but in text."""

import math
from decimal import Decimal

from chatbots.errors import UserError
from surveys.study_file.recruiting import parse_amount

SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


def minor_units(amount: Decimal | str) -> int:
    try:
        return int(parse_amount(amount) * 100)
    except ValueError as error:
        raise UserError(f"{str(amount)!r} is not an amount of money: {error}.") from None


def decimal_text(minor: int) -> str:
    return f"{Decimal(minor) / 100:.2f}"


def show_money(minor: int, currency: str) -> str:
    return _with_currency(f"{Decimal(minor) / 100:,.2f}", currency)


def show_cost(major: float, currency: str) -> str:
    """Of tokens, which can be far less than a cent. It keeps two significant digits."""
    decimals = max(2, 1 - math.floor(math.log10(major))) if major > 0 else 2
    return _with_currency(f"{major:,.{decimals}f}", currency)


def _with_currency(number: str, currency: str) -> str:
    return SYMBOLS[currency] + number if currency in SYMBOLS else f"{number} {currency}"
