"""A bot behind any server that speaks OpenAI's chat completions protocol."""

import asyncio
import os
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

from chatbots.bots.base import BotError, Conversation, OnText, Reply, Turn
from chatbots.bots.completions import Choice, Completion
from chatbots.bots.dialect import LIMITS, Dialect
from chatbots.bots.prompting import tidy_reply, turn_seed
from chatbots.bots.reasoning import began_in_reasoning, is_unmarked
from chatbots.bots.spec import KEY_PREFIX, OpenAISpec
from chatbots.bots.streaming import Preview
from chatbots.bots.transport import Refusal, Server
from chatbots.errors import UserError

OPENAI_HOST = "api.openai.com"
FIRST_PAUSE_SECONDS = 0.5
MAX_PAUSE_SECONDS = 10.0  # A person is waiting, whatever Retry-After asks for.
PARALLEL_REQUESTS = 8
# A message with a short answer, and room enough for a model to finish reasoning about it.
PROBE = Conversation((Turn("human", "Reply with the one word OK."),))
PROBE_TOKENS = 1500

Result = TypeVar("Result")


@dataclass
class _Job:
    """The work on one turn, which may take several requests."""

    conversation: Conversation
    preview: Preview | None = None
    completions: list[Completion] = field(default_factory=list)  # All that were paid for.


class EndpointBot:
    def __init__(self, spec: OpenAISpec) -> None:
        self.spec = spec
        self.key = _read_key(spec)
        self.server = Server(spec, self.key)
        # The rest is what the server's answers have shown so far.
        self.takes_n = True
        self.dialect = Dialect(limit=LIMITS[_is_openai(spec)], seed=spec.send_seed)
        self.starts_in_reasoning = spec.starts_in_reasoning

    def reply(self, conversation: Conversation) -> Reply:
        return _wait_for(self.reply_async(conversation))

    def candidates(self, conversation: Conversation, count: int) -> list[Reply]:
        """One request where the server honours `n`, else one request a candidate."""
        return _wait_for(self._candidates(_Job(conversation), count))

    async def reply_async(self, conversation: Conversation, on_text: OnText | None = None) -> Reply:
        job = _Job(conversation, Preview(on_text, self.spec.max_reply_chars) if on_text else None)
        return _with_usage(await self._ask(job), job.completions)[0]

    async def _candidates(self, job: _Job, count: int) -> list[Reply]:
        replies: list[Reply] = []
        if self.takes_n:
            try:
                replies = await self._ask(job, count)
                self.takes_n = any(len(each.choices) >= count for each in job.completions)
            except Refusal as refusal:
                if refusal.status not in (400, 422):
                    raise
                replies = await self._ask(job)
                self.takes_n = False
        if not self.takes_n:
            limit = asyncio.Semaphore(PARALLEL_REQUESTS)

            async def one(draw: int) -> list[Reply]:
                async with limit:
                    return await self._ask(job, draw=draw)

            draws = range(len(replies), count)
            results = await asyncio.gather(*map(one, draws), return_exceptions=True)
            replies += [result[0] for result in results if isinstance(result, list)]
            if not replies:
                raise next(result for result in results if isinstance(result, BaseException))
        return _with_usage(replies[:count], job.completions)

    async def _ask(self, job: _Job, count: int = 1, draw: int = 0) -> list[Reply]:
        """Replies that are not empty, after as many retries as the settings allow."""
        attempt = 0
        while True:
            # The same seed would bring the same empty reply again.
            seed = turn_seed(job.conversation, draw) ^ attempt
            try:
                completion = await self._complete(self.spec, job, count, seed)
                await self._learn_how_it_reasons(job, completion)
                return self._replies(completion)
            except BotError as error:
                if job.preview:
                    job.preview.show("", starts_in_reasoning=False)
                if error.permanent or attempt == self.spec.retries:
                    raise
                asked = error.pause if isinstance(error, Refusal) else 0.0
                pause = max(asked, FIRST_PAUSE_SECONDS * 2**attempt)
                await asyncio.sleep(min(pause, MAX_PAUSE_SECONDS))
            attempt += 1

    async def _complete(self, spec: OpenAISpec, job: _Job, count: int, seed: int) -> Completion:
        """Rewords the request for as long as the server objects to something that can go."""

        def on_written(text: str) -> None:
            if job.preview and job.preview.is_due:
                # Until one whole reply has shown otherwise, unmarked text may be reasoning.
                job.preview.show(text, self.starts_in_reasoning is not False)

        tried = [self.dialect]
        while True:
            request = tried[-1].request(spec, job.conversation, count, seed, bool(job.preview))
            try:
                job.completions.append(
                    completion := await self.server.complete(request, on_written)
                )
            except Refusal as refusal:
                # A chat template that refuses the messages makes some servers answer 500.
                adapted = tried[-1].adapted(request, refusal.complaint)
                if refusal.status not in (400, 422, 500) or adapted in tried:
                    raise
                tried.append(adapted)
            else:
                if len(tried) > 1:
                    self.dialect = tried[-1]
                return completion

    async def _learn_how_it_reasons(self, job: _Job, completion: Completion) -> None:
        """Some chat templates open the reasoning, so a reply cut off there looks like an answer."""
        if self.spec.starts_in_reasoning is not None:
            return
        if not any(began_in_reasoning(turn.text) for turn in job.conversation.transcript):
            self._note(completion.choices)  # Otherwise the model may only be quoting the worker.
        if self.starts_in_reasoning is None and any(map(_is_unclear, completion.choices)):
            extra = {k: v for k, v in self.spec.extra_body.items() if k not in LIMITS}
            changes = {"system_prompt": "", "max_tokens": PROBE_TOKENS, "extra_body": extra}
            probe = _Job(PROBE, completions=job.completions)
            try:
                answer = await self._complete(self.spec.model_copy(update=changes), probe, 1, 0)
                self._note(answer.choices)
            except Refusal as refusal:
                if not refusal.permanent:
                    raise
            self.starts_in_reasoning = bool(self.starts_in_reasoning)

    def _note(self, choices: list[Choice]) -> None:
        if any(began_in_reasoning(choice.text) for choice in choices):
            self.starts_in_reasoning = True
        elif any(choice.text.strip() and not _is_unclear(choice) for choice in choices):
            self.starts_in_reasoning = bool(self.starts_in_reasoning)

    def _replies(self, completion: Completion) -> list[Reply]:
        replies = []
        for choice in completion.choices:
            if self.starts_in_reasoning and _is_unclear(choice):
                continue
            limit = self.spec.max_reply_chars
            text, truncated = tidy_reply(choice.text, limit, ran_out=choice.was_cut_off)
            details = {"model": completion.model, "finish_reason": choice.finish_reason}
            if text:
                extra = {} if self.dialect.system_role else {"system_role": False}
                replies.append(Reply(text, {**details, "truncated": truncated, **extra}))
        if not replies:
            raise BotError(
                f"{self.spec.base_url} gave an empty reply. "
                "If the model reasons before it answers, raise `max_tokens`."
            )
        return replies


def _is_unclear(choice: Choice) -> bool:
    """Whether the text could be either an unfinished answer or unfinished reasoning."""
    return choice.was_cut_off and bool(choice.text.strip()) and is_unmarked(choice.text)


def _wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # As in a notebook, where this thread cannot start a second loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


def _is_openai(spec: OpenAISpec) -> bool:
    return urlsplit(spec.base_url).hostname == OPENAI_HOST


def _read_key(spec: OpenAISpec) -> str:
    if spec.api_key_env is None:
        if _is_openai(spec):
            raise UserError(
                f'OpenAI needs a key. Add api_key_env = "{KEY_PREFIX}OPENAI" to the bot and put '
                "the key in that environment variable, or set `base_url` to another server."
            )
        return ""
    key = os.environ.get(spec.api_key_env, "").strip()
    if not key:
        raise UserError(f"Put the API key in the environment variable {spec.api_key_env}.")
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{spec.api_key_env} holds characters that no key has. Copy it again.")
    return key


def _with_usage(replies: list[Reply], completions: list[Completion]) -> list[Reply]:
    """Give each reply the whole turn's token counts, since only one of them will be stored."""
    usages = [completion.usage for completion in completions if completion.usage]
    usage = {
        "requests": len(completions),
        "prompt_tokens": sum(u.prompt_tokens or 0 for u in usages) if usages else None,
        "completion_tokens": sum(u.completion_tokens or 0 for u in usages) if usages else None,
    }
    if reasoning := sum(u.reasoning_tokens or 0 for u in usages):
        usage["reasoning_tokens"] = reasoning
    return [Reply(reply.text, {**reply.details, **usage}) for reply in replies]
