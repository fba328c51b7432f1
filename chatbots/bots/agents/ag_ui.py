"""An agent that speaks AG-UI, as Pydantic AI, LangGraph, CrewAI and other frameworks can."""

from collections.abc import Iterator, Sequence
from typing import Any

from chatbots.bots.agents.ag_ui_events import Run
from chatbots.bots.agents.base import Agent, filled_in, turn_id
from chatbots.bots.agents.spec import AgUiSpec
from chatbots.bots.base import BotError, Conversation, OnText, Reply, Step, Turn
from chatbots.bots.placeholders import values_of
from chatbots.bots.prompting import OPENING, history
from chatbots.bots.streaming import Preview

CONTEXT = {"persona": "The character that you play", "context": "Background for this chat"}


class AgUiAgent(Agent):
    spec: AgUiSpec

    async def run(self, conversation: Conversation, on_text: OnText | None) -> Reply:
        # An agent with a memory recognises the messages that it has by the ids that it gave them.
        session = conversation.session if isinstance(conversation.session, dict) else {}
        ids = session.get("ids", {})
        run = Run(session.get("state", filled_in(self.spec.state, conversation)))
        turns = history(conversation)
        try:
            await self._listen(
                conversation, self._request(conversation, turns, ids, run), run, on_text
            )
        except BotError as error:
            error.details = run.tokens
            if called := dict.fromkeys(call.name for call in run.calls.values()):
                error.args = (f"{error} It had called {', '.join(called)[:200]}.",)
            raise
        steps, text, own_ids = run.result()
        session = {"state": run.state, "ids": {**ids, str(len(turns)): own_ids}}
        return self.as_reply(steps, text, {**run.tokens, **run.model, "session": session})

    def _request(
        self, conversation: Conversation, turns: Sequence[Turn], ids: dict[str, Any], run: Run
    ) -> dict[str, Any]:
        chat, values, messages = conversation.chat_id, values_of(conversation), []
        if not turns or turns[0].speaker == "bot":
            messages.append({"id": f"{chat}-opening", "role": "user", "content": OPENING})
        for position, turn in enumerate(turns):
            messages += _messages(turn, f"{chat}-{position}", ids.get(str(position), []))
        return {
            "threadId": chat,
            "runId": turn_id(conversation),
            "protocolVersion": "1.0",
            "messages": messages,
            "state": run.state,
            "tools": [],
            "context": [
                {"description": description, "value": values[name]}
                for name, description in CONTEXT.items()
                if values[name]
            ],
            "forwardedProps": filled_in(self.spec.forwarded_props, conversation),
        }

    async def _listen(
        self, conversation: Conversation, request: Any, run: Run, on_text: OnText | None
    ) -> None:
        preview = Preview(on_text, self.spec.max_reply_chars) if on_text else None
        async with self.post(conversation, request, "text/event-stream") as response:
            if not response.is_stream:
                raise ValueError("It is no stream.")
            async for events in response.batches():
                for event in events:
                    run.add(event)
                if run.outcome:
                    break
                if preview and preview.is_due:
                    preview.show(run.said_so_far(), starts_in_reasoning=False)
        if run.outcome == "error":
            raise self.server.refusal(run.error)
        if run.outcome == "interrupt":
            raise BotError(
                f"{self.spec.url} stopped to ask for approval, which a worker cannot give here. "
                "Have the agent ask in its reply instead.",
                permanent=True,
            )
        if run.outcome != "success":
            raise BotError(f"{self.spec.url} broke off its answer ({run.outcome or 'no end'}).")


def _messages(turn: Turn, own_id: str, ids: list[list[str]]) -> Iterator[dict[str, Any]]:
    """`ids` has those of the message, the call and the result, for each step and for the text."""
    if turn.speaker == "human":
        yield {"id": own_id, "role": "user", "content": turn.text}
        return
    steps = [step for step in turn.steps if step.kind != "reasoning"]
    steps += [Step("text", turn.text)] * bool(turn.text)
    messages: dict[str, dict[str, Any]] = {}
    for index, step in enumerate(steps):
        given = ids[index] if len(ids) == len(steps) else ("", "", "")
        made = (f"{own_id}-{index}", f"call_{own_id[-20:]}_{index}", f"{own_id}-{index}-result")
        message_id, call_id, result_id = (a or b for a, b in zip(given, made, strict=True))
        if step.kind == "tool" and step.result is None:
            continue  # Models refuse a history in which a call has no result.
        message = messages.setdefault(message_id, {"id": message_id, "role": "assistant"})
        if step.kind == "text":
            message["content"] = step.text
            continue
        function = {"name": step.name, "arguments": step.arguments or "{}"}
        call = {"id": call_id, "type": "function", "function": function}
        message.setdefault("toolCalls", []).append(call)
        result = {"id": result_id, "role": "tool", "toolCallId": call_id, "content": step.result}
        messages[result_id] = result | ({"error": step.result} if step.is_error else {})
    yield from messages.values()
