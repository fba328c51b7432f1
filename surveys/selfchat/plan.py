"""Which chats to simulate, who plays the user, and how many tokens that takes."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

from chatbots.bots.agents.spec import AgentSpec
from chatbots.bots.registry import spec_from_name
from chatbots.bots.spec import BaseSpec, BotSpec, LanguageModelSpec
from chatbots.conversation import Conversation
from chatbots.dealing import deal, from_deck
from chatbots.discovery.listeners import ENGLISH_LISTENER
from chatbots.errors import UserError
from surveys.lib.seeds import derive_seed
from surveys.models import Study
from surveys.models.model_costs import ModelCosts
from surveys.sitting.personas import persona_pool
from surveys.studies.materials import tasks_of
from surveys.study_file.language import in_language_of, translated
from surveys.study_file.prices import JUDGE, longest_reply, most_tokens
from surveys.study_file.protocol import MAX_BOT_NAME_CHARS

USER_PROMPT = (
    "You play a person who is typing to a chatbot. Write only that person's next message, in one "
    "to three sentences, and never answer as an assistant would. Write in the language whose "
    "code is {language}.\n\n{{context}}"
)
PERSONA_ITEMS = 20  # Chats for each bot, in a study without tasks.
BYTES_PER_TOKEN = 3.5
USER_TOKENS, BOT_TOKENS = 40, 250  # In a usual message, unless `max_tokens` is lower.


@dataclass(frozen=True)
class Item:
    """What every bot meets alike. Each side is an empty conversation, as that side sees it."""

    name: str
    task_text: str
    user: Conversation
    bot: Conversation
    expected: str = ""  # Neither side is told.


@dataclass(frozen=True)
class Plan:
    study: Study
    bots: dict[str, BotSpec]
    user_name: str
    user: BotSpec
    items: list[Item]
    turns: int  # Messages from each side.
    bot_opens: bool

    def digest(self, bot: str, item: Item) -> str:
        """Stored with each chat, so that a run never mixes with one that had other settings."""
        specs = [_defining(spec) for spec in (self.bots[bot], self.user)]
        settings = json.dumps([*specs, repr(item), self.turns, self.bot_opens], sort_keys=True)
        return hashlib.sha256(settings.encode()).hexdigest()[:16]

    def agents(self, chats: list[tuple[str, Item]]) -> dict[str, int]:
        """How many turns each agent takes. Their tokens cannot be foreseen."""
        counts = Counter(bot for bot, _ in chats if isinstance(self.bots[bot], AgentSpec))
        return {bot: count * self.turns for bot, count in counts.items()}

    @property
    def user_account(self) -> str:
        """The name under which the user's tokens are stored."""
        is_judge = self.user_name == "judge" and self.user_name not in self.bots
        return JUDGE if is_judge else self.user_name[:MAX_BOT_NAME_CHARS]

    def cost(self, chats: list[tuple[str, Item]]) -> float:
        """About what the models that have a price will charge."""
        return sum(spec.price.of(r, w) for spec, r, w, _ in self._usage(chats) if spec.price)

    def affords(self, bots: list[str]) -> bool:
        """Whether the budget for models covers one chat with each, at full length and retried."""
        costs = ModelCosts(self.study)

        def side(name: str, spec: BotSpec, other: BotSpec) -> float:
            turns = most_tokens(spec, self.turns, longest_reply(other), costs.context_chars)
            return costs.at_worst(name, turns * spec.attempts)

        return costs.budget is None or costs.affords(
            sum(
                side(name, self.bots[name], self.user)
                + side(self.user_account, self.user, self.bots[name])
                for name in bots
            )
        )

    def tokens(self, chats: list[tuple[str, Item]]) -> dict[str, tuple[int, int, int]]:
        """By language model: about how many it reads and writes, and the most that it may write."""
        read: Counter[str] = Counter()
        written: Counter[str] = Counter()
        most: Counter[str] = Counter()
        for spec, reads, writes, limit in self._usage(chats):
            read[spec.model] += reads
            written[spec.model] += writes
            most[spec.model] += limit
        return {model: (read[model], written[model], most[model]) for model in read}

    def _usage(
        self, chats: list[tuple[str, Item]]
    ) -> Iterator[tuple[LanguageModelSpec, int, int, int]]:
        for bot, item in chats:
            sides = [(self.user, item.user, USER_TOKENS), (self.bots[bot], item.bot, BOT_TOKENS)]
            sizes = [min(size, getattr(spec, "max_tokens", USER_TOKENS)) for spec, _, size in sides]
            for (spec, chat, _), size in zip(sides, sizes, strict=True):
                if isinstance(spec, LanguageModelSpec):
                    prompt = " ".join([spec.system_prompt, chat.context, *chat.persona])
                    history = sum(sizes) * (self.turns - 1) / 2 + sizes[0]
                    asks = self.turns * (spec.rerank.candidates if spec.rerank else 1)
                    read = ceil(len(prompt.encode()) / BYTES_PER_TOKEN + history)
                    yield spec, asks * read, asks * size, asks * getattr(spec, "max_tokens", size)


def plan_chats(
    study: Study, user: str | None = None, turns: int | None = None, items: int | None = None
) -> Plan:
    protocol = study.protocol
    bots = {
        name: study.runnable(partner.model_dump())
        for name, partner in protocol.bots.items()
        if isinstance(partner, BaseSpec)
    }
    if not bots:
        raise UserError(f"{study.name} has no bot that can chat. Name a study that has `bots`.")
    user_name, spec = _user(study, bots, user)
    bot_opens = protocol.chat.first_speaker == "bot"
    turns = turns or protocol.chat.min_turns
    return Plan(study, bots, user_name, spec, _items(study, items), turns, bot_opens)


def _user(study: Study, bots: dict[str, BotSpec], name: str | None) -> tuple[str, BotSpec]:
    """By default the study's judge, or its first language model, or our model of the human."""
    judge = study.protocol.judge
    known: dict[str, BotSpec] = {"judge": judge, **bots} if judge else bots
    models = (each for each, spec in known.items() if isinstance(spec, LanguageModelSpec))
    name = name or next(models, ENGLISH_LISTENER)
    if name == "judge" and name not in known:
        raise UserError(f"{study.name} has no [judge]. Give --user the name of one of its bots.")
    spec = known.get(name) or spec_from_name(name)
    if isinstance(spec, LanguageModelSpec):
        prompt = USER_PROMPT.format(language=study.protocol.language)
        return name, spec.model_copy(update={"system_prompt": prompt, "rerank": None})
    return name, spec.model_copy(update={"rerank": None})


def _items(study: Study, count: int | None) -> list[Item]:
    protocol, tasks, pool = study.protocol, tasks_of(study), persona_pool(study)
    if not (tasks or pool):
        raise UserError(
            f"{study.name} has neither tasks nor personas, so a simulated user has nothing to "
            'talk about. Add tasks = "builtin" or a file of your own to its study file.'
        )
    available = len(tasks or pool)
    items = []
    for number in range(min(available, count or len(tasks) or PERSONA_ITEMS)):
        seed = derive_seed(protocol.seed, "selfchat", number)
        user = bot = Conversation(seed=seed)
        name, text = f"persona-{number + 1}", ""
        if pool:
            persona = from_deck(pool, number, f"selfchat:{protocol.seed}")
            dealt = deal(pool, seed, persona, protocol.discovery.pool_size)
            user, bot = replace(user, persona=dealt.human), dealt.conversation
        if tasks:
            with in_language_of(protocol):
                name, text = tasks[number].name, translated(tasks[number].text)
            user = replace(user, context=f"The person was given this task:\n{text}")
            bot = replace(bot, context=tasks[number].context, task=text)
        items.append(Item(name, text, user, bot, tasks[number].expected if tasks else ""))
    return items


def _defining(spec: BotSpec) -> dict[str, object]:
    """Keys, prices and patience change nothing that is said."""
    ignored = {"api_key_env", "price", "timeout_seconds", "retries"}
    return spec.model_dump(mode="json", exclude=ignored)
