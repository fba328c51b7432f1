"""What becomes of a form that a worker sends.

Every form names the step that it was shown for, because it may arrive twice or from an old page.
"""

import re
from dataclasses import dataclass

from django.http import QueryDict

from surveys.entry import consenting
from surveys.models import Answer, Participation
from surveys.models.participation import CONSENT
from surveys.sitting.pages.base import OVERRUN, Page, PageForm
from surveys.sitting.pages.sequence import move_on, page_named, pages_left, present_page

Status = Participation.Status


@dataclass(frozen=True)
class Result:
    invalid: PageForm | None = None  # The form, if it has to be shown again.
    notice: str = ""  # Names what the next page has to explain, as in _notice.html.


def step_name(sitting: Participation, page: str = "") -> str:
    return f"{page or sitting.whereabouts}.{sitting.order}.{sitting.failed_checks}"


def open_page(sitting: Participation) -> Page | None:
    """The page whose form is taken now. The last questions stay open after their time is up."""
    is_late = (sitting.status, sitting.reason) == (Status.FINISHED, OVERRUN)
    return present_page(sitting) if sitting.is_active or is_late else None


def take_form(sitting: Participation, data: QueryDict, address: str = "") -> Result:
    """Act on a form that came from `address`. Call it with the study locked."""
    step, consent = data.get("step", ""), data.get("consent")
    if "reopen" in data or (step == step_name(sitting, CONSENT) and consent == "yes"):
        consenting.reopen(sitting)
    page = open_page(sitting)
    if page is None or step != step_name(sitting, page.name):
        return Result(notice=_what_was_dropped(sitting, data))
    form = page.form(data)
    if form is not None and not form.is_valid():
        return Result(invalid=form)
    answers = form.answers() if form is not None else []
    if not sitting.is_active:
        page.store(answers)
        sitting.update(reason="")
    elif page.name == CONSENT and consent in ("yes", "no"):
        consenting.consent(sitting, agreed=consent == "yes", address=address)
    elif page.submit(answers):
        move_on(sitting)
    return Result()


def _what_was_dropped(sitting: Participation, data: QueryDict) -> str:
    """The notice for a form from an old page. A mere repeat of what we stored needs none."""
    if data.get("consent") == "no" and sitting.consented_at and sitting.is_active:
        return "agreed_before"
    step = re.fullmatch(r"(\w+)\.([0-9]{1,2})\.[0-9]+", data.get("step", ""))
    page = page_named(sitting, step[1], int(step[2])) if step else None
    stored = page.stored() if page else None
    if page is None or stored is None or sitting.status == Status.WITHDRAWN:
        return ""
    is_unsent = any((p.name, p.order) == (page.name, page.order) for p in pages_left(sitting))
    if not page.is_due() or (is_unsent and not stored and sitting.status != Status.FINISHED):
        return "too_late"
    if (form := page.form(data)) is None:  # Its chat was erased, with any answers about it.
        return ""
    is_repeat = form.is_valid() and _contents(form.answers()) == _contents(list(stored))
    return "" if is_repeat else "answered_before"


def _contents(answers: list[Answer]) -> dict[object, tuple[object, str]]:
    return {
        (answer.question, answer.seat_id, answer.message_id, answer.step): (
            answer.value,
            answer.reason,
        )
        for answer in answers
    }
