"""How long one study's quick bot takes while another study's workers get heavy Markdown.

    python -m tests.benchmarks.heavy_replies

The quick bot needs 0.2 s. Every heavy reply differs from the others, so no cache can hide its cost.
"""

import contextlib
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from django.test.utils import setup_test_environment

from chatbots.bots.base import Reply
from tests.benchmarks.scratch_site import scratch_site

CHARS = 20_000
TEXTS = {
    "nothing": "Hello.",
    "ragged tables": ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 14,
    "a long list": "".join(f"{n}. **Step {n}** comes after the last one\n" for n in range(1, 600)),
    "a list of letters": "- a\n" * 5000,
    "one nested list": "- All\n" + "  - **one** more thing\n" * 900,
}
# The text, how many workers get it, and whether it is streamed.
CASES = [
    ("nothing", 1, False),
    ("ragged tables", 1, False),
    ("ragged tables", 1, True),
    ("a long list", 20, True),
    ("a long list", 20, False),
    ("a list of letters", 20, True),
    ("one nested list", 20, True),
]


class QuickBot:
    def reply(self, conversation):
        time.sleep(0.2)
        return Reply("Here I am.")


class HeavyBot:
    def __init__(self, text):
        self.text = TEXTS[text]

    def reply(self, conversation):
        return Reply(f"Reply {conversation.seed}\n\n{self.text}"[:CHARS])


def study_of(name, bot_class, options, **chat):
    from tests.support.studies import make_study

    bot = {"kind": "python", "plugin": bot_class.__name__.lower(), "options": options}
    chat = {"min_turns": 1, "max_turns": 100, "markdown": True, **chat}
    return make_study(name=name, bots={"a": bot}, personas="none", dialogues_per_bot=99, chat=chat)


def get_heavy_reply(socket):
    """Returns the number of characters that the worker was sent."""
    socket.send(type="say", position=0, text="Tell me everything.")
    socket.messages(2)
    return sum(len(str(frame)) for frame in socket.frames)


def measure(url, number, text, workers, stream):
    from tests.support.sitting import Worker
    from tests.support.sockets import ChatSocket

    heavy = study_of(f"heavy-{number}", HeavyBot, {"text": text}, stream=stream, stream_speed=2000)
    quick = study_of(f"quick-{number}", QuickBot, {})
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(workers) as pool:
        own, *others = (
            stack.enter_context(ChatSocket(url, Worker.entering(study).start().path))
            for study in [quick, *[heavy] * workers]
        )
        loads, seconds = [pool.submit(get_heavy_reply, each) for each in others], []
        for position in range(0, 200, 2):
            started = time.perf_counter()
            own.send(type="say", position=position, text="Are you there?")
            own.messages(position + 2)
            seconds.append(time.perf_counter() - started)
            if len(seconds) >= 5 and all(each.done() for each in loads):
                break
        return seconds, max(each.result() for each in loads)


def main():
    classes = [each.__name__ for each in (QuickBot, HeavyBot)]
    plugins = ",".join(f"{name.lower()}={__spec__.name}:{name}" for name in classes)
    with scratch_site(EVALSITE_BOTS=plugins) as folder:
        from tests.support.processes import Web

        setup_test_environment()  # The workers' pages are asked for in this process.
        with Web(folder / "log") as site:
            for number, (text, workers, stream) in enumerate(CASES):
                seconds, sent = measure(site.url, number, text, workers, stream)
                print(
                    f"{workers} getting {text}{', streamed' * stream}: the quick bot took "
                    f"{statistics.median(seconds):.2f} s at the median and {max(seconds):.2f} s "
                    f"at most. One worker was sent {sent / 1e6:.2f} MB."
                )


if __name__ == "__main__":
    main()
