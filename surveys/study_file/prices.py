"""What a study's models charge, and the most that a chat with one of them can use."""

from chatbots.bots.base import CHARS_PER_TOKEN
from chatbots.bots.spec import BaseSpec, Price
from surveys.study_file.protocol import Protocol

JUDGE = ""  # Its name among the bots' names.
ADDED_CHARS = 2000  # What a request holds besides: a persona, earlier answers, the chat template.
UNSTATED_MAX_TOKENS = 4000  # For a bot whose settings put no limit on a reply.


def models_of(protocol: Protocol) -> dict[str, BaseSpec]:
    bots = {name: bot for name, bot in protocol.bots.items() if isinstance(bot, BaseSpec)}
    return bots | ({JUDGE: protocol.judge} if protocol.judge else {})


def prices_of(protocol: Protocol) -> dict[str, Price]:
    return {name: model.price for name, model in models_of(protocol).items() if model.price}


def with_keys(protocol: Protocol) -> dict[str, BaseSpec]:
    """The models that someone is likely to be billed for."""
    return {n: m for n, m in models_of(protocol).items() if getattr(m, "api_key_env", None)}


def longest_reply(bot: BaseSpec) -> int:
    extra = getattr(bot, "extra_body", {})
    limits = [extra.get("max_completion_tokens"), extra.get("max_tokens")]
    return next(
        (limit for limit in limits if isinstance(limit, int)),
        getattr(bot, "max_tokens", UNSTATED_MAX_TOKENS),
    )


def most_tokens(
    bot: BaseSpec, replies: int, message_tokens: int, context_chars: int
) -> list[tuple[int, int]]:
    """What it reads and writes at each turn, if every message and reply is as long as allowed."""
    chars = len(getattr(bot, "system_prompt", "")) + context_chars + ADDED_CHARS
    reply, asks = longest_reply(bot), bot.rerank.candidates if bot.rerank else 1
    first = chars // CHARS_PER_TOKEN + message_tokens
    return [
        (asks * (first + turn * (message_tokens + reply)), asks * reply) for turn in range(replies)
    ]


def most_in_a_chat(protocol: Protocol, bot: BaseSpec, context_chars: int) -> list[tuple[int, int]]:
    chat = protocol.chat
    return most_tokens(bot, chat.max_turns, chat.max_chars // CHARS_PER_TOKEN, context_chars)


def check_model_budget(protocol: Protocol) -> None:
    if protocol.pay.model_budget is None:
        return
    example = "add the price of a million tokens, as in price = { input = 2.5, output = 10 }"
    for name, model in with_keys(protocol).items():
        if model.price is None:
            raise ValueError(f"pay.model_budget cannot count {name or 'the judge'}; {example}")
    if not prices_of(protocol):
        raise ValueError(f"pay.model_budget is set, but no bot or judge has a price; {example}")
