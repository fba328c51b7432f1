"""Runs the chats of a plan. Each is written as it ends, so a run can stop anywhere."""

import uuid
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any

from chatbots.bots.base import BotError, Conversation, Reply, continued
from chatbots.bots.registry import build_bot, why_cut_off
from chatbots.bots.spec import BotSpec, LanguageModelSpec
from chatbots.conversation import Turn
from chatbots.errors import UserError
from surveys.lib.seeds import derive_seed
from surveys.models import Usage
from surveys.payments.model_budget import why_stopped
from surveys.selfchat import log
from surveys.selfchat.plan import Item, Plan
from surveys.study_file.placeholders import worker_names

MOST_FAULTS_IN_A_ROW = 3  # Of one bot. More would only spend money on chats that break off.


@dataclass
class Outcome:
    written: int = 0
    faults: list[str] = field(default_factory=list)
    was_interrupted: bool = False


class Talker:
    """Every bot gets the same opening on an item, so that their chats can stand side by side."""

    def __init__(self, plan: Plan, finished: list[log.Record]) -> None:
        self.plan = plan
        self.openings = {each["item"]: each["messages"][0]["content"] for each in finished}
        self.locks = {item.name: Lock() for item in plan.items}
        self.spent: deque[tuple[str, dict[str, Any]]] = deque()  # By whom, and on what.

    def chat(self, name: str, item: Item) -> log.Record:
        spec = self.plan.bots[name]
        unanswered = dict.fromkeys(worker_names(spec), "")
        chat = replace(item.bot, chat_id=str(uuid.uuid4()), values=unanswered)
        for position in range(2 * self.plan.turns):
            turns, seed = chat.transcript, derive_seed(item.bot.seed, position)
            if position % 2 != self.plan.bot_opens:
                chat = continued(chat, self._ask(name, spec, replace(chat, seed=seed)))
            else:
                text = self._say(item, turns, seed) if turns else self._opening(item, seed)
                chat = replace(chat, transcript=(*turns, Turn("human", text)))
        return log.to_record(self.plan, name, item, chat.transcript)

    def record_usage(self) -> None:
        """Chats run in threads of their own, which leave the database alone."""
        while self.spent:
            name, details = self.spent.popleft()
            Usage.record(self.plan.study.pk, name, Usage.Purpose.SELFCHAT, details)

    def _ask(self, name: str, spec: BotSpec, conversation: Conversation) -> Reply:
        try:
            reply = build_bot(spec).reply(conversation)
        except BotError as error:
            self.spent.append((name, error.details))
            raise
        self.spent.append((name, reply.details))
        return reply

    def _opening(self, item: Item, seed: int) -> str:
        if item.task_text and not isinstance(self.plan.user, LanguageModelSpec):
            return item.task_text  # Only a language model can put a task into its own words.
        with self.locks[item.name]:
            if item.name not in self.openings:
                self.openings[item.name] = self._say(item, (), seed)
            return self.openings[item.name]

    def _say(self, item: Item, turns: tuple[Turn, ...], seed: int) -> str:
        """The user is a bot too, and so sees the two sides swapped."""
        swapped = tuple(
            Turn("bot", turn.text) if turn.speaker == "human" else Turn("human", log.as_read(turn))
            for turn in turns
        )
        chat = replace(item.user, transcript=swapped, seed=seed)
        try:
            reply = self._ask(self.plan.user_account, self.plan.user, chat)
            if not reply.turn.said:
                raise BotError(why_cut_off(reply) or "It wrote nothing.")
        except BotError as error:
            raise BotError(f"its simulated user, {self.plan.user_name}, failed. {error}") from error
        return reply.turn.said


def run(
    talker: Talker,
    chats: list[tuple[str, Item]],
    path: Path,
    parallel: int,
    on_chat: Callable[[], object] = lambda: None,
) -> Outcome:
    """After Ctrl-C it waits for the chats under way, which are paid for, and writes them."""
    outcome, waiting = Outcome(), chats[::-1]
    faults_in_a_row: dict[str, int] = defaultdict(int)
    under_way: dict[Future[log.Record], str] = {}
    log.drop_unfinished_line(path)
    with ThreadPoolExecutor(parallel) as pool:
        while under_way or waiting:
            try:
                while waiting and len(under_way) < parallel:
                    if not talker.plan.affords([waiting[-1][0], *under_way.values()]):
                        if not under_way:  # Chats under way may still leave room.
                            outcome.faults.append(why_stopped(talker.plan.study))
                            waiting.clear()
                        break
                    bot, item = waiting.pop()
                    if faults_in_a_row[bot] < MOST_FAULTS_IN_A_ROW:
                        under_way[pool.submit(talker.chat, bot, item)] = bot
                for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                    bot = under_way.pop(future)
                    talker.record_usage()
                    try:
                        log.append(path, future.result())
                        outcome.written, faults_in_a_row[bot] = outcome.written + 1, 0
                    except (BotError, UserError) as error:  # The others' chats are paid for.
                        outcome.faults.append(f"{bot}: {error}")
                        faults_in_a_row[bot] += 1
                    on_chat()
            except KeyboardInterrupt:
                outcome.was_interrupted = True
                waiting.clear()
    return outcome
