"""What the researcher is told about the cost of a study's models."""

from typing import Any

from chatbots.bots.base import TOKENS, total_tokens
from chatbots.words import plural
from surveys.marketplaces.money import show_cost
from surveys.models import Study
from surveys.models.model_costs import RAISE_IT, ModelCosts
from surveys.study_file.prices import JUDGE, most_in_a_chat, prices_of, with_keys


def spent_and_budget(study: Study) -> list[str]:
    """Only the first if there is no budget, and neither if no model has a price."""
    costs, currency = ModelCosts(study), study.protocol.pay.currency
    amounts = [costs.spent, costs.budget] if costs.prices else []
    return [show_cost(amount, currency) for amount in amounts if amount is not None]


def cost_figure(study: Study) -> str:
    """Such as "$3.20 of $20.00"."""
    return " of ".join(spent_and_budget(study))


def explain_model_budget(study: Study) -> list[str]:
    """Why the budget for models admits nobody, if it does not."""
    costs = ModelCosts(study)
    if study.status == Study.Status.CLOSED or costs.admits_another:
        return []
    worst = show_cost(costs.worst_sitting, study.protocol.pay.currency)
    facts = f"The models have cost {cost_figure(study)}, and one more sitting could cost {worst}."
    if costs.is_used_up:
        return [f"{facts} So nobody new is admitted. {RAISE_IT}"]
    return [f"{facts} The rest is kept for those under way, so newcomers wait until they finish."]


def why_stopped(study: Study) -> str:
    """For a command that stops short."""
    return f"The models have cost {cost_figure(study)}, and more could pass that. {RAISE_IT}"


def run_estimate(study: Study, cost: float) -> list[str]:
    """What a command expects to spend, beside what is spent."""
    if not cost:
        return []
    about = show_cost(cost, study.protocol.pay.currency)
    return [f"That costs about {about}. So far the study's models have cost {cost_figure(study)}."]


def worst_case(study: Study, places: int) -> list[str]:
    """For a link, which anyone who has it can use to chat at the researcher's expense."""
    protocol, costs = study.protocol, ModelCosts(study)
    billed = {name: bot for name, bot in with_keys(protocol).items() if name != JUDGE}
    if costs.budget is not None or not billed:
        return []
    if all(bot.price for bot in billed.values()):
        each, total = (
            f"cost {show_cost(costs.worst_sitting * count, protocol.pay.currency)}"
            for count in (1, places)
        )
        cure = "Set `model_budget` under [pay]."
    else:
        chats = protocol.dialogues_per_sitting * protocol.trial_kind.shows
        tokens = chats * max(
            sum(map(sum, most_in_a_chat(protocol, bot, costs.context_chars)))
            for bot in billed.values()
        )
        each, total = (f"use {plural(tokens * count, 'token')}" for count in (1, places))
        cure = "Give each a `price`, and set `model_budget` under [pay]."
    return [
        f"Nothing limits what this link spends on {', '.join(billed)}. At worst one sitting can "
        f"{each}, and {plural(places, 'sitting')} can {total}. An abandoned sitting frees its "
        f"place, so there can be more of them. {cure}"
    ]


def uncounted(study: Study, bot: str, details: dict[str, Any]) -> str:
    """Says so if a bot has a price, and the reply to a check came without a count of tokens."""
    if bot not in prices_of(study.protocol) or total_tokens(details).keys() & TOKENS:
        return ""
    return "Its replies come without a count of tokens, so its `price` counts nothing."
