"""Keeps platform ids and keys from everyone but owners.

Their pages have no place for either. But workers type their ids into chats and answers, and bots
repeat them, so all that such a person is sent passes through a mask.
"""

import io
import os
import re
import zipfile
from collections import Counter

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
_WORD = re.compile(rf";base64,[\w+/]+|[^\W_][\w@.+-]{{{SHORTEST - 2},}}[^\W_]", re.ASCII)
# A key that someone wrote into a bot's settings, which a report lists.
_WRITTEN_KEY = re.compile(r'(?:key|token|secret|password|authorization)":"([^"]+)"', re.IGNORECASE)
_PART = re.compile(r"[^\W_]+", re.ASCII)


class Mask:
    def __init__(self) -> None:
        sittings = Participation.objects.exclude(worker_id=F("rater"))
        arrivals = sittings.values_list("arrival", flat=True)
        parameters = Counter(value for arrival in arrivals for value in arrival.values())
        ids = [
            *(value for value, count in parameters.items() if count == 1),  # A panel's own ids.
            *sittings.values_list("worker_id", flat=True),
            *sittings.values_list("session_id", flat=True),
            *Submission.objects.values_list("worker_id", flat=True),
        ]
        self.ids = {each.lower() for each in ids if len(each) >= SHORTEST and not each.isalpha()}
        keys = [key.strip() for name, key in os.environ.items() if name.startswith(KEY_VARIABLES)]
        for protocol in Study.objects.values_list("protocol_json", flat=True):
            keys += _WRITTEN_KEY.findall(protocol)
        self.keys = [key for key in keys if len(key) >= SHORTEST and not key.isalpha()]

    def __call__(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, HIDDEN)
        return _WORD.sub(self._word, text)

    def _word(self, found: re.Match[str]) -> str:
        if (word := found[0]).startswith(";"):  # An image.
            return word
        if word.lower() in self.ids:
            return HIDDEN
        return _PART.sub(lambda part: HIDDEN if self._is_id(part[0]) else part[0], word)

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


def mask_response(response: HttpResponse) -> None:
    """A view that is opened to others than owners must not stream its response."""
    if not response.content:
        return
    is_zip = response["Content-Type"] == "application/zip"
    response.content = (
        Mask().archive(response.content) if is_zip else Mask()(response.content.decode())
    )
    response["Content-Length"] = len(response.content)
