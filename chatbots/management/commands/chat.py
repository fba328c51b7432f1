import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from chatbots.bots.base import FILTERED, BotError
from chatbots.bots.registry import build_bot, spec_from_name
from chatbots.bots.session import ChatSession, spec_from_file
from chatbots.errors import UserError
from chatbots.management import base
from chatbots.progress import STDERR


class Command(base.Command):
    help = "Talk to a bot in the terminal. With piped input, print one reply a line."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "bot",
            help="a name such as profile_memory_plus+rerank or huggingface:OWNER/MODEL, "
            "a weights folder, or a TOML file that holds one bot's settings",
        )
        parser.add_argument("--seed", type=int, default=0, help="picks personas and samples")

    def handle(self, *args: Any, bot: str, seed: int, **options: Any) -> None:
        spec = spec_from_file(bot) if bot.lower().endswith(".toml") else spec_from_name(bot)
        session = ChatSession(build_bot(spec), seed)
        interactive = sys.stdin.isatty()
        for message in _typed(session) if interactive else sys.stdin:
            if not message.strip():
                continue
            try:
                reply = session.say(message.strip())
            except BotError as error:
                if error.permanent or not interactive:
                    raise UserError(str(error)) from error
                self.stderr.write(f"{error} Send your message again.")
            else:
                for step in reply.steps:
                    if step.kind == "tool":
                        self.stderr.write(f"[{step.name}{' failed' * step.is_error}]")
                said = FILTERED if reply.is_filtered else reply.turn.said
                self.stdout.write(f"Bot: {said}" if interactive else " ".join(said.split()))
                self.stdout.flush()


def _typed(session: ChatSession) -> Iterator[str]:
    for heading, persona in [
        ("The bot plays", session.persona),
        ("You play", session.your_persona),
    ]:
        STDERR.print(f"[bold]{heading}[/bold]")
        STDERR.print("\n".join(f"  {fact}" for fact in persona), markup=False)
    STDERR.print("[dim]Say hello. Ctrl-D or Ctrl-C ends the chat.[/dim]\n")
    try:
        while True:
            yield input("You: ")
    except (EOFError, KeyboardInterrupt):
        STDERR.print()
