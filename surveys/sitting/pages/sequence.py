"""The order of a sitting's pages, and moving along it. Call with the study locked."""

from surveys.models import Participation
from surveys.models.participation import time_limit
from surveys.sitting.pages.base import Page, Part
from surveys.sitting.pages.questions import After, Closing, Consent, Screening
from surveys.sitting.pages.trial import Briefing, Chatting, Rating, Waiting

PAGES: list[type[Page]] = [Consent, Screening, Briefing, Waiting, Chatting, After, Rating, Closing]


def pages_of(sitting: Participation) -> list[Page]:
    """Every page that the sitting can reach, in order, whether or not it will be due."""
    once = [kind(sitting) for kind in PAGES]
    each_trial = [type(page) for page in once if page.part is Part.TRIAL]
    orders = range(sitting.study.protocol.trials_per_sitting)
    return [
        *(page for page in once if page.part is Part.START),
        *(kind(sitting, order) for order in orders for kind in each_trial),
        *(page for page in once if page.part is Part.END),
    ]


def page_named(sitting: Participation, name: str, order: int | None = None) -> Page | None:
    return next((kind(sitting, order) for kind in PAGES if kind.name == name), None)


def present_page(sitting: Participation) -> Page:
    page = page_named(sitting, sitting.page)
    assert page is not None
    return page


def pages_left(sitting: Participation) -> list[Page]:
    """The present page, and those after it."""
    pages = pages_of(sitting)
    places = [(page.name, page.order) for page in pages]
    return pages[places.index((sitting.page, sitting.order)) :]


def move_on(sitting: Participation) -> None:
    """Go to the next page that has something for the worker, or else finish."""
    for page in pages_left(sitting)[1:]:
        if page.part is not Part.TRIAL:
            page.order = sitting.order
        elif page.order > sitting.order and not sitting.trials.filter(order=sitting.order).exists():
            continue  # No trial could be found for the worker, so there are no later ones.
        if page.is_due():
            sitting.update(page=page.name, order=page.order, **time_limit(page.seconds))
            if not page.open():
                return
    sitting.end(Participation.Status.FINISHED)
