"""A real Pydantic AI agent that speaks AG-UI on loopback. Only its model is scripted."""

import json
import socket
import threading
from contextlib import contextmanager

import uvicorn
from ag_ui.core import StateDeltaEvent
from pydantic_ai import Agent, ModelRetry, ToolReturn
from pydantic_ai.messages import ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import DeltaThinkingPart, DeltaToolCall, FunctionModel
from pydantic_ai.ui import StateDeps
from pydantic_ai.ui.ag_ui import AGUIAdapter
from starlette.applications import Starlette
from starlette.routing import Route


async def _model(messages, info):
    """Refunds each order that the user names, and then says what the tool said."""
    last = messages[-1].parts
    if not isinstance(last[-1], UserPromptPart):
        said = [p.content if isinstance(p, ToolReturnPart) else "It failed." for p in last]
        for piece in " ".join(map(str, said)).split(" "):
            yield f"{piece} "
        return
    orders = [word for word in last[-1].content.split() if word[-1].isdigit()]
    if not orders:
        calls = sum(isinstance(part, ToolCallPart) for each in messages for part in each.parts)
        yield f"Calls so far: {calls}. {info.instructions or ''}"
        return
    yield {0: DeltaThinkingPart(content="They want a refund.")}
    yield "Let me see."
    for index, order in enumerate(orders, 2):
        yield {index: DeltaToolCall("refund", '{"order": ', tool_call_id=f"call-{order}")}
        yield {index: DeltaToolCall(json_args=f"{json.dumps(order)}}}")}


class Shop:
    def __init__(self):
        self.refunded, self.requests = [], []
        self.agent = Agent(FunctionModel(stream_function=_model), tools=[self.refund])

    def refund(self, order: str):
        if not order.startswith("A"):
            raise ModelRetry(f"There is no order {order}.")
        self.refunded.append(order)
        change = StateDeltaEvent(delta=[{"op": "add", "path": "/last", "value": order}])
        return ToolReturn(f"Refunded {order}.", metadata=[change])

    async def answer(self, request):
        self.requests.append(await request.json())
        adapter = await AGUIAdapter.from_request(request, agent=self.agent)
        context = "\n".join(each.value for each in adapter.run_input.context)
        events = adapter.run_stream(instructions=context, deps=StateDeps({}))
        return adapter.streaming_response(events)


@contextmanager
def serving_shop():
    shop = Shop()
    app = Starlette(routes=[Route("/", shop.answer, methods=["POST"])])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        shop.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield shop
        finally:
            server.should_exit = True
            thread.join()
