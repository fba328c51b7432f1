"""What simulated workers say."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chatbots.hub import has_torch
from surveys.chat.rules import MessageRefused, check_message
from surveys.lib.message_text import one_line
from surveys.rehearsal.record import GaveUp
from surveys.study_file.chat import Chat

# The partner's last message, the worker's persona and a seed in; one line out.
Speaker = Callable[[str, Sequence[str], int], Awaitable[str]]

DRAFTS = 8
STOCK_LINES = (
    "Hello there, how has your day been?",
    "That sounds like fun. Tell me more.",
    "I had not thought of it that way.",
    "What do you like to do at weekends?",
    "Where did you grow up?",
    "It has been a busy week for me.",
    "Do you have any plans for the summer?",
    "Good to know. What else keeps you busy?",
)


async def stock_lines(prompt: str, persona: Sequence[str], seed: int) -> str:
    """Costs nothing, so that a load test measures the site and not its own workers."""
    return random.Random(seed).choice(STOCK_LINES)


async def _shortest_word(prompt: str, persona: Sequence[str], seed: int) -> str:
    return "ok"


def human_model_speaker(weights: str | Path) -> Speaker:
    if not has_torch():
        return stock_lines
    from chatbots.discovery.human_model import load_speaking_model  # Loads torch.

    model = load_speaking_model(weights)
    one_thread = ThreadPoolExecutor(1, thread_name_prefix="simulated-workers")

    async def speak(prompt: str, persona: Sequence[str], seed: int) -> str:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(one_thread, model.sample_reply, prompt, persona, seed)

    return speak


async def compose(
    speaker: Speaker, prompt: str, persona: Sequence[str], rules: Chat, rng: random.Random
) -> str:
    """A message that the study's rules allow: lines are joined if short and cut if long."""
    for source in [speaker] * DRAFTS + [stock_lines] * DRAFTS + [_shortest_word]:
        words: list[str] = []
        for _ in range(rules.min_words):
            words += one_line(await source(prompt, persona, rng.getrandbits(31))).split()
            if len(words) >= rules.min_words:
                break
        text = " ".join(words[: rules.max_words])[: rules.max_chars].strip()
        try:
            check_message(text, rules, persona)
        except MessageRefused:
            continue
        return text
    raise GaveUp("No message fits the study's rules.")
