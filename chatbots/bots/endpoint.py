"""A bot behind any server that speaks OpenAI's chat completions protocol."""

import asyncio
import json
from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from chatbots.bots.base import (
    CHARS_PER_TOKEN,
    BotError,
    Conversation,
    OnText,
    Reply,
    Turn,
    total_tokens,
)
from chatbots.bots.completions import Choice, Completion
from chatbots.bots.dialect import LIMITS, Dialect
from chatbots.bots.prompting import as_reply, filtered_reply
from chatbots.bots.reasoning import began_in_reasoning, is_unmarked
from chatbots.bots.refusals import Refusal
from chatbots.bots.remote import RemoteBot, wait_for
from chatbots.bots.spec import KEY_PREFIX, OpenAISpec
from chatbots.bots.streaming import Preview
from chatbots.errors import UserError

OPENAI_HOST = "api.openai.com"
PARALLEL_REQUESTS = 8
# What a server shows this many times over is taken to be its way, and not a passing fault.
ENOUGH_EVIDENCE = 3
# A message with a short answer, and room enough for a model to finish reasoning about it.
PROBE = Conversation((Turn("human", "Reply with the one word OK."),))
PROBE_TOKENS = 1500


@dataclass
class _Attempt:
    conversation: Conversation
    preview: Preview | None = None
    completions: list[Completion] = field(default_factory=list)  # All that were paid for.

    async def counted(self, work: Awaitable[list[Reply]]) -> list[Reply]:
        """Each reply gets all of the attempt's tokens, since only one of them will be stored."""
        try:
            replies = await work
        except BotError as error:
            error.details = self._tokens()
            raise
        return [reply.with_details(self._tokens()) for reply in replies]

    def _tokens(self) -> dict[str, int]:
        return total_tokens(*(each.tokens for each in self.completions))


class EndpointBot(RemoteBot):
    spec: OpenAISpec

    def __init__(self, spec: OpenAISpec) -> None:
        is_openai = urlsplit(spec.base_url).hostname == OPENAI_HOST
        if is_openai and spec.api_key_env is None:
            raise UserError(
                f'OpenAI needs a key. Add api_key_env = "{KEY_PREFIX}OPENAI" to the bot and put '
                "the key in that environment variable, or set `base_url` to another server."
            )
        super().__init__(spec)
        # The rest is what the server's answers have shown so far.
        self.dialect = Dialect(limit=LIMITS[is_openai], seed=spec.send_seed)
        self.accepted: list[Dialect] = []  # In the latest requests.
        self.reasoning_lead = (
            0  # Replies that began in unmarked reasoning, less those that did not.
        )

    async def attempt(self, conversation: Conversation, on_text: OnText | None) -> Reply:
        preview = Preview(on_text, self.spec.max_reply_chars) if on_text else None
        attempt = _Attempt(conversation, preview)
        return (await attempt.counted(self._ask(attempt)))[0]

    def candidates(self, conversation: Conversation, count: int) -> list[Reply]:
        async def once(chat: Conversation) -> list[Reply]:
            attempt = _Attempt(chat)
            return await attempt.counted(self._candidates(attempt, count))

        return wait_for(self.with_retries(once, conversation))

    async def _candidates(self, attempt: _Attempt, count: int) -> list[Reply]:
        """One request where the server honours `n`, else one request a candidate."""
        try:
            replies = await self._ask(attempt, count)
        except Refusal as refusal:
            if refusal.status not in (400, 422):
                raise
            replies = await self._ask(attempt)
        if replies[0].is_filtered:
            return replies
        drawn = max(len(each.choices) for each in attempt.completions)
        limit = asyncio.Semaphore(PARALLEL_REQUESTS)

        async def one(draw: int) -> list[Reply]:
            async with limit:
                return await self._ask(attempt, draw=draw)

        more = await asyncio.gather(*map(one, range(drawn, count)), return_exceptions=True)
        replies += [each[0] for each in more if isinstance(each, list) and each[0].text]
        return replies[:count]

    async def _ask(self, attempt: _Attempt, count: int = 1, draw: int = 0) -> list[Reply]:
        """The replies that have text, or else one that was filtered."""
        try:
            completion, dialect = await self._complete(self.spec, attempt, count, draw)
        except Refusal as refusal:
            if not refusal.is_filter:
                raise
            return [filtered_reply()]
        in_reasoning = await self._began_in_reasoning(attempt, completion)
        details = {"model": completion.model, **dialect.left_out()}
        replies = [
            self._read(choice, in_reasoning).with_details(details) for choice in completion.choices
        ]
        usable = [each for each in replies if each.text] or [r for r in replies if r.is_filtered]
        if not usable:
            raise self._why_no_reply(completion.choices[0] if completion.choices else Choice())
        return usable

    def _read(self, choice: Choice, in_reasoning: bool) -> Reply:
        limit, ending = self.spec.max_reply_chars, choice.ending
        reply = as_reply(choice.text, limit, ran_out=ending == "cut", reasoning=choice.reasoning)
        if ending == "filtered":
            reply = filtered_reply(reply)
        elif ending in ("call", "broken") or (in_reasoning and _is_unclear(choice)):
            reply = replace(reply, text="")
        return reply.with_details({"finish_reason": choice.finish_reason})

    def _why_no_reply(self, choice: Choice) -> BotError:
        where = self.spec.base_url
        if choice.ending == "call":
            return BotError(
                f"The model at {where} called a tool, which a bot of kind `openai` cannot run. "
                'Serve it as an agent, and use kind = "http", "ag-ui" or "python".',
                permanent=True,
            )
        if choice.ending == "broken":
            return BotError(f"{where} broke off its answer ({choice.finish_reason or 'no end'}).")
        cure = " If the model reasons before it answers, raise `max_tokens`."
        return BotError(f"{where} gave an empty reply.{cure * (choice.ending == 'cut')}")

    async def _complete(
        self, spec: OpenAISpec, attempt: _Attempt, count: int = 1, draw: int = 0
    ) -> tuple[Completion, Dialect]:
        """Rewords the request for as long as the server objects to something that can go."""
        tried = [self.dialect]
        while True:
            request = tried[-1].request(
                spec, attempt.conversation, count, draw, bool(attempt.preview)
            )
            try:
                completion = await self._send(request, attempt)
                break
            except Refusal as refusal:
                adapted = tried[-1].adapted(request, refusal.status, refusal.complaint)
                if refusal.is_filter or adapted in tried:
                    raise
                tried.append(adapted)
        self.accepted = [*self.accepted[1 - ENOUGH_EVIDENCE :], tried[-1]]
        if self.accepted.count(tried[-1]) == ENOUGH_EVIDENCE:
            self.dialect = tried[-1]
        return completion, tried[-1]

    async def _send(self, request: dict[str, Any], attempt: _Attempt) -> Completion:
        attempt.completions.append(completion := Completion())
        is_cut_off = False
        try:
            await self._receive(request, completion, attempt.preview)
            is_cut_off = any(choice.ending == "broken" for choice in completion.choices) or not (
                completion.choices or completion.error
            )
        except BotError as error:
            is_cut_off = error.may_be_billed
            raise
        finally:
            if is_cut_off and not total_tokens(completion.tokens):
                completion.tokens = _at_most(request)
        if completion.error:
            raise self.server.refusal(completion.error)
        return completion

    async def _receive(
        self, request: dict[str, Any], completion: Completion, preview: Preview | None
    ) -> None:
        url = f"{self.spec.base_url}/chat/completions"
        async with self.server.post(url, request, self.server.authorization) as response:
            if not response.is_stream:
                completion.add(json.loads(await response.read()), is_streamed=False)
            else:
                async for events in response.batches():
                    for event in events:
                        completion.add(event, is_streamed=True)
                    for choice in completion.choices:
                        response.check_size(
                            len(choice.text + choice.reasoning), response.most_bytes
                        )
                        self._show(choice, preview)
                    if completion.error:
                        break

    def _show(self, choice: Choice, preview: Preview | None) -> None:
        if preview and preview.is_due:
            preview.show(choice.text, self._may_begin_in_reasoning and not choice.reasoning)

    @property
    def _may_begin_in_reasoning(self) -> bool:
        stated = self.spec.starts_in_reasoning
        return self.reasoning_lead >= 0 if stated is None else stated

    async def _began_in_reasoning(self, attempt: _Attempt, completion: Completion) -> bool:
        """Some chat templates open the reasoning, so a reply cut off there looks like an answer."""
        self._weigh(completion)
        is_unclear = any(map(_is_unclear, completion.choices))
        if self.spec.starts_in_reasoning is not None or not (
            is_unclear and self._may_begin_in_reasoning
        ):
            return self._may_begin_in_reasoning
        extra = {k: v for k, v in self.spec.extra_body.items() if k not in LIMITS}
        changes = {"system_prompt": "", "max_tokens": PROBE_TOKENS, "extra_body": extra}
        probe = _Attempt(PROBE, completions=attempt.completions)
        try:
            answer, _ = await self._complete(self.spec.model_copy(update=changes), probe)
        except Refusal as refusal:
            if not refusal.permanent:
                raise
            return False
        self._weigh(answer)
        return any(began_in_reasoning(choice.text) for choice in answer.choices)

    def _weigh(self, completion: Completion) -> None:
        for choice in completion.choices[:1]:
            if choice.ending == "whole" and choice.text.strip():
                lead = self.reasoning_lead + (1 if began_in_reasoning(choice.text) else -1)
                self.reasoning_lead = max(-ENOUGH_EVIDENCE, min(lead, ENOUGH_EVIDENCE))


def _at_most(request: dict[str, Any]) -> dict[str, int | None]:
    """What a request that was cut off can have used, since the model may have written on."""
    chars = len(json.dumps(request["messages"], ensure_ascii=False))
    limit = max((n for name in LIMITS if isinstance(n := request.get(name), int)), default=0)
    return {
        "cut_off_calls": 1,
        "cut_off_prompt_tokens": chars // CHARS_PER_TOKEN,
        "cut_off_completion_tokens": limit * request.get("n", 1),
    }


def _is_unclear(choice: Choice) -> bool:
    """Whether the text could be either an unfinished answer or unfinished reasoning."""
    is_bare = bool(choice.text.strip()) and is_unmarked(choice.text) and not choice.reasoning
    return choice.ending == "cut" and is_bare
