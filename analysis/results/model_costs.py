"""What a study's models cost, at the prices in its study file. Amounts are in major units."""

import pandas as pd

from analysis.records import Origin, Study, Usage
from surveys.study_file.prices import JUDGE, prices_of


def chat_costs(study: Study, origin: Origin) -> pd.DataFrame:
    """A row for each bot with a price and some tokens in this origin's chats.

    `cost` has every chat. `cost_per_chat` is the mean of the rated ones, which ran to their end.
    """
    rows = []
    for bot in study.bots:
        if own := [each for each in study.usage if (each.bot, each.origin) == (bot, origin)]:
            rated = [each for each in own if each.is_rated]
            chats = sum(each.chats for each in rated)
            rows.append(
                {
                    "bot": bot,
                    "rated_chats": chats,
                    "cost_per_chat": _cost(study, rated) / chats if chats else float("nan"),
                    "prompt_tokens": sum(each.prompt_tokens for each in own),
                    "completion_tokens": sum(each.completion_tokens for each in own),
                    "cost": _cost(study, own),
                }
            )
    return pd.DataFrame(rows)


def cost_of_chats(study: Study, origin: Origin) -> float:
    return _cost(study, [each for each in study.usage if each.origin == origin])


def cost_of_judge(study: Study) -> float:
    return _cost(study, [each for each in study.usage if each.bot == JUDGE])


def cost_outside_chats(study: Study) -> float:
    """Of the bots' checks and self-chats, and of the Playground."""
    return _cost(study, [each for each in study.usage if each.bot != JUDGE and not each.origin])


def _cost(study: Study, usage: list[Usage]) -> float:
    prices = prices_of(study.protocol) if study.protocol else {}
    return sum(
        prices[each.bot].of(each.prompt_tokens, each.completion_tokens)
        for each in usage
        if each.bot in prices
    )
