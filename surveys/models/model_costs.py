"""What a study's models have cost, and whether its budget for them has room for more.

Amounts are in the currency's major unit, since one reply costs a fraction of a cent. Tokens are
paid for in rehearsals and pilots too, so one budget covers every origin.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.db.models import Case, Count, F, FloatField, Max, Q, Sum, When
from django.db.models.functions import Length
from django.utils import timezone

from surveys.study_file.prices import models_of, most_in_a_chat, prices_of

if TYPE_CHECKING:
    from surveys.models.study import Study

RAISE_IT = "To go on, raise `model_budget` under [pay], which is allowed in a running study."
NO_ROOM = f"This could pass the budget for models, or use what is kept for workers. {RAISE_IT}"
PAST_THE_CHAT = ("after", "rating", "closing")
ROUNDING = 1e-9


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

    def worst_turns_of(self, name: str) -> list[float]:
        """The most that one attempt at each of a bot's replies in a chat can cost."""
        turns = most_in_a_chat(self.protocol, models_of(self.protocol)[name], self.context_chars)
        return [self.at_worst(name, [turn]) for turn in turns]

    @cached_property
    def worst_turns(self) -> list[float]:
        bots = self.prices.keys() & self.protocol.bots.keys()
        return [max(costs) for costs in zip(*map(self.worst_turns_of, bots), strict=True)]

    @property
    def worst_sitting(self) -> float:
        """Without retries, since each of those must find room in the budget when it is due."""
        chats = self.protocol.dialogues_per_sitting * self.protocol.trial_kind.shows
        return chats * sum(self.worst_turns)

    @cached_property
    def reserved(self) -> float:
        """What the replies still to come can cost. A marketplace's place counts before consent."""
        if not self.worst_turns:
            return 0
        last = self.protocol.trials_per_sitting - 1
        chatting = (
            self.study.participations.filter(status="under_way")
            .filter(Q(has_place=True) | Q(consented_at__isnull=False))
            .exclude(order=last, page__in=PAST_THE_CHAT)
        )
        has_come = Q(status="done") | Q(status="owed", chosen__isnull=False)
        done = self._of_replies(has_come, dialogue__seats__participation__in=chatting)
        left_running = self._of_replies(
            Q(status="cancelled", is_started=True), leased_until__gt=timezone.now()
        )
        return max(0, chatting.count() * self.worst_sitting - done) + left_running

    @property
    def is_overdrawn(self) -> bool:
        """Whether calls that came to nothing have eaten into what is kept for those under way."""
        return self.budget is not None and self.spent + self.reserved > self.budget + ROUNDING

    def affords_call(self, name: str, earlier_replies: int = 0) -> bool:
        """For a call outside a sitting, which makes its own retries."""
        if self.budget is None or name not in self.prices:
            return True
        worst = self.worst_turns_of(name)[: earlier_replies + 1][-1]
        return self.affords(worst * models_of(self.protocol)[name].attempts)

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

    def _of_replies(self, state: Q, **filters: Any) -> float:
        jobs = apps.get_model("surveys.ReplyJob").objects  # Its module imports this one.
        positions = jobs.filter(state, dialogue__study=self.study, **filters).values_list(
            "position"
        )
        counts = positions.annotate(count=Count("pk"))
        return sum(count * self.worst_turns[position // 2] for position, count in counts)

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
