"""The Python names that the manual shows can be imported."""

import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs/programming/api.md"
# These are attributes of what a function returns, or arguments that it takes.
PLACES_THAT_LIST_NO_NAMES = ("analysis.api.", "chatbots.discovery.human_model.")


def names_in_the_manual():
    for place, text in re.findall(r"^\| `([\w.]+).*?` \| (.*) \|$", PAGE.read_text(), re.MULTILINE):
        yield place
        if not place.startswith(PLACES_THAT_LIST_NO_NAMES):
            yield from (f"{place}.{name}" for name in re.findall(r"`([\w.]+)`", text))


def test_every_name_in_the_manual_can_be_imported():
    names = list(names_in_the_manual())
    assert {"analysis.api.load", "surveys.payments.payouts.pay"} <= set(names)
    for name in names:
        pkgutil.resolve_name(name)
