"""Keeps platform ids and keys from everyone but owners.

Their pages have no place for either. But workers type their ids into chats and answers, and bots
repeat them, so all that such a person is sent passes through a mask. Text that will be cut, drawn
or reworded passes through it first too, since no id can be recognised afterwards.
"""

import io
import json
import os
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import is_dataclass
from functools import cache, partial
from html import escape
from string import punctuation
from typing import Any, TypeVar

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from pydantic import BaseModel

from analysis.records import Message
from chatbots.bots.spec import KEY_PREFIX
from evalsite.logs import PLATFORM_ID
from surveys.models import Participation, Study, Submission

HIDDEN = "[hidden]"
KEY_VARIABLES = (KEY_PREFIX, "PROLIFIC_API_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID")
TEXT_FILES = (".csv", ".html", ".json", ".md", ".svg", ".tex", ".txt")
# Shorter values, and plain words that a link's worker gave as an id, are ordinary text too.
SHORTEST = 6
# Where an id could start: not within an image, an escape of JSON or a run of Latin letters.
_START = re.compile(r";base64,[\w+/]+|\\[nrt]|\\u[0-9a-f]{4}|[A-Za-z0-9]+|[^\W_]")
_GOES_ON = re.compile(r"(?<=[A-Za-z0-9])[A-Za-z0-9]")
# A key that someone wrote into a bot's settings, which a report lists.
_WRITTEN_KEY = re.compile(r'(?:key|token|secret|password|authorization)":"([^"]+)"', re.IGNORECASE)

T = TypeVar("T")


class Mask:
    def __init__(self) -> None:
        sittings = Participation.objects.exclude(worker_id=F("rater"))
        arrivals = sittings.values_list("worker_id", "arrival")
        brought = {(worker, value) for worker, arrival in arrivals for value in arrival.values()}
        bringers = Counter(value for _, value in brought)
        ids = [
            *(value for value, count in bringers.items() if count == 1),  # A panel's own ids.
            *sittings.values_list("worker_id", flat=True),
            # A later wave's personal link has the pseudonym for its job, and that is no secret.
            *sittings.exclude(session_id=F("rater")).values_list("session_id", flat=True),
            *Submission.objects.values_list("worker_id", flat=True),
        ]
        # No id has a space in it, and a leading sign, as of a phone number, is no part of one.
        ids = [each.strip(punctuation) for each in ids if len(each.split()) == 1]
        self.ids = {each.lower() for each in _spellings(ids)}
        self.lengths: dict[str, set[int]] = defaultdict(set)  # Of the ids, by how they start.
        for each in self.ids:
            self.lengths[each[:SHORTEST]].add(len(each))
        keys = [key.strip() for name, key in os.environ.items() if name.startswith(KEY_VARIABLES)]
        for protocol in Study.objects.values_list("protocol_json", flat=True):
            keys += _WRITTEN_KEY.findall(protocol)
        self.keys = _spellings(keys)

    def __call__(
        self,
        text: str,
        start: int = 0,
        end: int | None = None,
        *,
        instead: Callable[[str], str] = lambda secret: HIDDEN,
    ) -> str:
        """A slice of the text, which is searched whole, since half of an id looks like none."""
        pieces, end = [], len(text) if end is None else end
        for first, last in sorted(self._places(text), key=lambda place: (place[0], -place[1])):
            if first < end and last > start:
                pieces += [text[start:first], instead(text[first:last])]
                start = last
        return "".join([*pieces, text[start:end]])

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        for key in filter(text.__contains__, self.keys):
            yield from (found.span() for found in re.finditer(re.escape(key), text))
        for found in _START.finditer(text):
            at = found.start()
            if PLATFORM_ID.fullmatch(found[0]):
                yield found.span()
            for length in self.lengths.get(text[at : at + SHORTEST].lower(), ()):
                end = at + length
                if text[at:end].lower() in self.ids and not _GOES_ON.match(text, end):
                    yield at, end

    def records(self, value: T) -> T:
        """A masked copy. Secrets are numbered, so that names which differed still differ."""
        numbers: dict[str, int] = {}

        def numbered(secret: str) -> str:
            return f"[hidden {numbers.setdefault(secret, len(numbers) + 1)}]"

        return _with_texts(value, cache(partial(self, instead=numbered)))

    def archive(self, content: bytes) -> bytes:
        masked = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(masked, "w") as new:
            for member in old.infolist():
                data = old.read(member)
                is_text = member.filename.endswith(TEXT_FILES)
                new.writestr(member, self(data.decode()) if is_text else data)
        return masked.getvalue()


def mask_for(request: HttpRequest) -> Mask | None:
    return None if request.user.is_staff else Mask()


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Changes every text in it, however deep. A record in which none changes is not copied."""
    if isinstance(value, str):
        return value if (changed := change(value)) == value else changed
    if isinstance(value, dict):
        return {_with_texts(key, change): _with_texts(each, change) for key, each in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(_with_texts(each, change) for each in value)
    if isinstance(value, BaseModel) or is_dataclass(value):
        # Metrics count a message's words and marks point into them, so it is masked when quoted.
        own = {k: v for k, v in vars(value).items() if k != "text" or type(value) is not Message}
        if (fields := _with_texts(own, change)) != own:
            vars(value := copy(value)).update(fields)
    return value


def _spellings(secrets: list[str]) -> set[str]:
    """Those that can be told from a word: as they are, and as HTML, JSON and LaTeX write them."""
    told = {each for each in secrets if len(each) >= SHORTEST and not each.isalpha()}
    in_json = {json.dumps(each)[1:-1] for each in told}
    return told | in_json | {*map(escape, told)} | {each.replace("_", r"\_") for each in told}


def mask_response(response: HttpResponse) -> None:
    """A view that is opened to others than owners must not stream its response."""
    if not response.content:
        return
    is_zip = response["Content-Type"] == "application/zip"
    response.content = (
        Mask().archive(response.content) if is_zip else Mask()(response.content.decode())
    )
    response["Content-Length"] = len(response.content)
