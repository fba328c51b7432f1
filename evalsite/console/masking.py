"""Keeps platform ids and keys from everyone but owners.

Their pages have no place for either. But workers type their ids into chats and answers, and bots
repeat them, so all that such a person is sent passes through a mask.
"""

import io
import os
import re
import zipfile
from collections import Counter
from html import escape

from django.db.models import F
from django.http import HttpResponse

from chatbots.bots.spec import KEY_PREFIX
from evalsite.logs import PLATFORM_ID
from surveys.models import Participation, Study, Submission

HIDDEN = "[hidden]"
KEY_VARIABLES = (KEY_PREFIX, "PROLIFIC_API_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID")
TEXT_FILES = (".csv", ".html", ".json", ".md", ".svg", ".tex", ".txt")
# Shorter values, and plain words that a link's worker gave as an id, are ordinary text too.
SHORTEST = 6
# A stretch that could hold an id. LaTeX puts a backslash before an underscore.
_WORD = re.compile(rf";base64,[\w+/]+|[^\W_][\w@.+\\-]{{{SHORTEST - 1},}}")
# A key that someone wrote into a bot's settings, which a report lists.
_WRITTEN_KEY = re.compile(r'(?:key|token|secret|password|authorization)":"([^"]+)"', re.IGNORECASE)
_PIECE = re.compile(r"[A-Za-z0-9]+|.")  # An id starts and ends between two of these.


class Mask:
    def __init__(self) -> None:
        sittings = Participation.objects.exclude(worker_id=F("rater"))
        arrivals = sittings.values_list("worker_id", "arrival")
        brought = {(worker, value) for worker, arrival in arrivals for value in arrival.values()}
        bringers = Counter(value for _, value in brought)
        ids = [
            *(value for value, count in bringers.items() if count == 1),  # A panel's own ids.
            *sittings.values_list("worker_id", flat=True),
            *sittings.values_list("session_id", flat=True),
            *Submission.objects.values_list("worker_id", flat=True),
        ]
        self.ids = {each.lower() for each in _spellings(ids)}
        self.most_pieces: dict[str, int] = {}  # Of an id, by the piece with which it starts.
        for pieces in map(_PIECE.findall, self.ids):
            self.most_pieces[pieces[0]] = max(len(pieces), self.most_pieces.get(pieces[0], 0))
        keys = [key.strip() for name, key in os.environ.items() if name.startswith(KEY_VARIABLES)]
        for protocol in Study.objects.values_list("protocol_json", flat=True):
            keys += _WRITTEN_KEY.findall(protocol)
        self.keys = sorted(_spellings(keys), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, HIDDEN)
        return _WORD.sub(self._word, text)

    def _word(self, found: re.Match[str]) -> str:
        if (word := found[0]).startswith(";"):  # An image.
            return word
        pieces, start = _PIECE.findall(word), 0
        while start < len(pieces):
            for end in range(start + self.most_pieces.get(pieces[start].lower(), 1), start, -1):
                if self._is_id("".join(pieces[start:end])):
                    pieces[start:end] = [HIDDEN]
                    break
            start += 1
        return "".join(pieces)

    def _is_id(self, text: str) -> bool:
        return text.lower() in self.ids or bool(PLATFORM_ID.fullmatch(text))

    def archive(self, content: bytes) -> bytes:
        masked = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(masked, "w") as new:
            for member in old.infolist():
                data = old.read(member)
                is_text = member.filename.endswith(TEXT_FILES)
                new.writestr(member, self(data.decode()) if is_text else data)
        return masked.getvalue()


def _spellings(secrets: list[str]) -> set[str]:
    """Those that can be told from a word: as they are, and as HTML and LaTeX write them."""
    told = {each for each in secrets if len(each) >= SHORTEST and not each.isalpha()}
    return {text for each in told for text in (each, escape(each), each.replace("_", r"\_"))}


def mask_response(response: HttpResponse) -> None:
    """A view that is opened to others than owners must not stream its response."""
    if not response.content:
        return
    is_zip = response["Content-Type"] == "application/zip"
    response.content = (
        Mask().archive(response.content) if is_zip else Mask()(response.content.decode())
    )
    response["Content-Length"] = len(response.content)
