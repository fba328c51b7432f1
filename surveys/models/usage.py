from collections.abc import Mapping
from typing import Any

from django.db import models
from django.db.models import F
from django.utils import timezone

from chatbots.bots.base import CUT_OFF, TOKENS, total_tokens
from surveys.models.dialogue import Dialogue
from surveys.models.study import Origin, Study


class Usage(models.Model):
    """The tokens of one paid attempt, whether or not anything came of it. It holds no text."""

    class Purpose(models.TextChoices):
        REPLY = "reply"
        PROBE = "probe"  # Of a failing bot.
        CHECK = "check"
        PLAYGROUND = "playground"
        SELFCHAT = "selfchat"
        JUDGE = "judge"

    study = models.ForeignKey(Study, models.PROTECT, related_name="usage")
    bot = models.CharField(max_length=100, blank=True)  # The arm's name. The judge has none.
    purpose = models.CharField(max_length=20, choices=Purpose)
    origin = models.CharField(max_length=20, choices=Origin, blank=True)  # Of a worker's chat.
    dialogue = models.ForeignKey(Dialogue, models.PROTECT, null=True, related_name="usage")
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    completion_tokens = models.PositiveBigIntegerField(default=0)
    reasoning_tokens = models.PositiveBigIntegerField(default=0)  # A part of the completion's.
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"tokens of a {self.purpose}"

    @classmethod
    def record(
        cls, study_id: int, bot: str, purpose: str, details: Mapping[str, Any], **chat: Any
    ) -> None:
        """`details` are a Reply's or a BotError's. A call that was cut off counts at its limits,
        or where those are unknown, like the model's largest call so far."""
        tokens, whose = total_tokens(details), {"study_id": study_id, "bot": bot}
        calls, read, written = (tokens.pop(name, 0) for name in CUT_OFF)
        counts = [tokens]
        if calls and read:
            counts += [
                {"prompt_tokens": read // calls, "completion_tokens": written // calls}
            ] * calls
        elif calls:
            size = F("prompt_tokens") + F("completion_tokens")
            counts += [*cls.objects.filter(**whose).order_by(-size).values(*TOKENS)[:1]] * calls
        for each in filter(None, counts):
            cls.objects.create(purpose=purpose, **whose, **chat, **each)
