"""The file of simulated chats: JSON Lines with OpenAI's `messages`, written one chat at a time."""

import json
from pathlib import Path
from typing import Any

from chatbots.bots.base import FILTERED
from chatbots.bots.prompting import logged_messages
from chatbots.conversation import Turn
from chatbots.errors import UserError
from surveys.selfchat.plan import Item, Plan

FORMAT = "evalsite-selfchat-1"
Record = dict[str, Any]


def to_record(plan: Plan, bot: str, item: Item, turns: tuple[Turn, ...]) -> Record:
    record = {
        "format": FORMAT,
        "id": f"{item.name}/{bot}",
        "model": bot,
        "item": item.name,
        "task_text": item.task_text,
        "expected": item.expected,
        "human_persona": list(item.user.persona),
        "bot_persona": list(item.bot.persona),
        "provenance": "model-written",
        "simulated_by": getattr(plan.user, "model", plan.user_name),
        "settings": plan.digest(bot, item),
        "messages": logged_messages(turns),
    }
    return {key: value for key, value in record.items() if value}


def as_read(turn: Turn) -> str:
    """What the simulated user gets of a bot's turn."""
    return FILTERED if turn.is_empty else turn.said or "(No text.)"


def read_finished(path: Path, plan: Plan) -> dict[tuple[str, str], Record]:
    """By bot and item. A last line that was cut short counts as not written."""
    lines = path.read_bytes().split(b"\n") if path.exists() else [b""]
    opening = json.dumps({"format": FORMAT}).encode()[:-1]
    try:
        records = [json.loads(line) for line in lines[:-1] if line.strip()]
        is_ours = all(each["format"] == FORMAT for each in records)
    except (ValueError, KeyError, TypeError):
        is_ours = False
    if not (is_ours and opening.startswith(lines[-1][: len(opening)])):
        raise UserError(f"{path} exists, and `selfchat` did not write it. Choose another --out.")
    finished = {(each["model"], each["item"]): each for each in records}
    for bot in plan.bots:
        for item in plan.items:
            record = finished.get((bot, item.name))
            if record and record["settings"] != plan.digest(bot, item):
                raise UserError(
                    f"{path} holds chats of {bot} from other settings. "
                    "Choose another --out, or remove that file to start again."
                )
    return finished


def drop_unfinished_line(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.truncate(path.read_bytes().rfind(b"\n") + 1)


def append(path: Path, record: Record) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write(json.dumps(record, ensure_ascii=False) + "\n")
