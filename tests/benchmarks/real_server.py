"""Runs `transformers serve` on loopback, and talks to it with the settings in the manual.

    pip install "transformers[serving]"
    python -m tests.benchmarks.real_server

It checks a whole reply, a streamed one and one that is cut off. The first run downloads 270 MB.
"""

import asyncio
import re
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from chatbots.bots.base import Conversation, Turn
from chatbots.bots.registry import build_bot, spec_from_fields, why_cut_off
from chatbots.bots.streaming import ask
from tests.support.processes import Process, free_port, status_of

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MANUAL = Path(__file__).parents[2] / "docs/studies/model-servers.md"
CHAT = Conversation((Turn("human", "Name three fruits, in one sentence."),))


class TransformersServe(Process):
    def __init__(self, log):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        program = Path(sys.executable).with_name("transformers")
        options = ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
        super().__init__([program, "serve", MODEL, *options], log)

    def is_ready(self):
        return status_of(f"{self.url}/health") == 200


def talk(url, streamed, **changes):
    documented = tomllib.loads(re.search("```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    own = {"model": MODEL, "base_url": f"{url}/v1", "timeout_seconds": 120, **changes}
    bot, texts = build_bot(spec_from_fields(documented["bots"]["transformers"] | own)), []
    start = time.perf_counter()
    reply = asyncio.run(ask(bot, CHAT, texts.append if streamed else None))
    print(f"{reply.text!r}\n  {len(texts)} updates in {time.perf_counter() - start:.1f} s")
    print(f"  {reply.details}")
    return reply, texts


def main():
    with tempfile.TemporaryDirectory() as folder, TransformersServe(Path(folder, "log")) as server:
        whole, _ = talk(server.url, streamed=False)
        streamed, texts = talk(server.url, streamed=True)
        assert len(texts) > 1 and all(streamed.text.startswith(text.strip()) for text in texts)
        for reply in (whole, streamed):
            assert reply.details["completion_tokens"] and not why_cut_off(reply)
        for stream in (False, True):
            cut, _ = talk(server.url, stream, max_tokens=3, starts_in_reasoning=False)
            assert "Raise `max_tokens`" in why_cut_off(cut)
    print("Every check holds.")


if __name__ == "__main__":
    main()
