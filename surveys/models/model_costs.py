"""What a study's models have cost, and whether its budget for them has room for more.

Amounts are in the currency's major unit, since one reply costs a fraction of a cent. Tokens are
paid for in rehearsals and pilots too, so one budget covers every origin.
"""

from functools import cached_property
from typing import TYPE_CHECKING

from django.db.models import Case, F, FloatField, Max, Q, Sum, When
from django.db.models.functions import Length

from surveys.study_file.prices import models_of, most_in_a_chat, prices_of

if TYPE_CHECKING:
    from surveys.models.study import Study

PAST_THE_CHAT = ("after", "rating", "closing")


class ModelCosts:
    """The figures at one moment. Make a new one to see what has been spent since."""

    def __init__(self, study: "Study") -> None:
        self.study, self.protocol = study, study.protocol
        self.prices = prices_of(self.protocol)
        budget = self.protocol.pay.model_budget
        self.budget = None if budget is None else float(budget)

    @property
    def spent(self) -> float:
        return sum(total for total, _ in self._totals.values())

    def at_worst(self, name: str, turns: list[tuple[int, int]]) -> float:
        """The cost of these turns. An agent can use more than its settings suggest, so no turn
        is taken to cost less than the model's dearest so far."""
        if (price := self.prices.get(name)) is None:
            return 0
        _, dearest = self._totals.get(name, (0, 0))
        return sum(max(price.of(*tokens), dearest) for tokens in turns)

    @cached_property
    def context_chars(self) -> int:
        longest = Max(Length("text") + Length("context"), default=0)
        return self.study.tasks.aggregate(chars=longest)["chars"] if self.protocol.tasks else 0

    @cached_property
    def worst_sitting(self) -> float:
        """Retries are in it as far as they have made an earlier chat dearer than its limits."""
        protocol, models = self.protocol, models_of(self.protocol)
        chats = self.study.usage.exclude(dialogue=None).values("dialogue")
        dearest = chats.annotate(cost=Sum(self._cost)).aggregate(most=Max("cost"))["most"] or 0
        limits = [
            self.at_worst(name, most_in_a_chat(protocol, models[name], self.context_chars))
            for name in self.prices.keys() & protocol.bots.keys()
        ]
        count = protocol.dialogues_per_sitting * protocol.trial_kind.shows
        return count * max([dearest, *limits]) if limits else 0

    @cached_property
    def reserved(self) -> float:
        """What those under way can still spend. A marketplace's place counts before consent."""
        last = self.protocol.trials_per_sitting - 1
        chatting = (
            self.study.participations.filter(status="under_way")
            .filter(Q(has_place=True) | Q(consented_at__isnull=False))
            .exclude(order=last, page__in=PAST_THE_CHAT)
        )
        if not (count := chatting.count()):
            return 0
        theirs = self.study.usage.filter(dialogue__seats__participation__in=chatting)
        so_far = theirs.aggregate(cost=Sum(self._cost))["cost"] or 0
        return max(0, count * self.worst_sitting - so_far)

    def affords(self, more: float) -> bool:
        return self.budget is None or not more or self.spent + self.reserved + more <= self.budget

    @property
    def admits_another(self) -> bool:
        return self.budget is None or self.affords(self.worst_sitting)

    @property
    def is_used_up(self) -> bool:
        """Whether nobody new would fit, even if those under way were to spend nothing more."""
        if self.budget is None or not self.worst_sitting:
            return False
        return self.spent + self.worst_sitting > self.budget

    @cached_property
    def _cost(self) -> Case:
        read, written = F("prompt_tokens"), F("completion_tokens")
        priced = [
            When(bot=name, then=read * price.of(1, 0) + written * price.of(0, 1))
            for name, price in self.prices.items()
        ]
        return Case(*priced, default=0.0, output_field=FloatField())

    @cached_property
    def _totals(self) -> dict[str, tuple[float, float]]:
        """By model: all that it has cost, and its dearest attempt."""
        if not self.prices:
            return {}
        rows = self.study.usage.filter(bot__in=self.prices).values_list("bot")
        figures = rows.annotate(total=Sum(self._cost), most=Max(self._cost))
        return {bot: (total, most) for bot, total, most in figures}
