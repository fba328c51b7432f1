"""Reading and checking the file that a study names under `transcripts`."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from chatbots.errors import UserError
from chatbots.transcripts import Transcript, TranscriptFile
from surveys.lib.message_text import one_line
from surveys.study_file.protocol import Protocol

_SAMPLES = Path(__file__).with_name("samples")
BUILTIN = {"builtin": _SAMPLES / "transcripts.jsonl", "builtin-agent": _SAMPLES / "agent.jsonl"}
MAX_TRANSCRIPTS = 20_000
# Of one transcript. Its page, with questions under each reply and step, must stay small.
MAX_MESSAGES, MAX_STEPS = 200, 500
MAX_MESSAGE_CHARS, MAX_CHARS = 100_000, 1_000_000
MAX_STEP_CHARS = 1_000_000  # A page shows only the start of a step that is this long.


def fit_to_study(file: TranscriptFile, protocol: Protocol) -> TranscriptFile:
    """The transcripts that the study can show, or a UserError that says why it can show none."""
    transcripts, account = file.transcripts, list(file.account)
    if len(transcripts) > MAX_TRANSCRIPTS:
        raise UserError(f"there are over {MAX_TRANSCRIPTS:,}; give a random sample of them")
    for each in transcripts:
        _check_size(each)
    if protocol.trial_kind.is_pair:
        transcripts = _with_tasks_as_items(transcripts)
    checks = _checks(transcripts, protocol)
    rated = [each for each in transcripts if each.id not in protocol.known_answers]
    if not rated:
        raise UserError("all of them have known answers, which leaves none to rate; add more")
    if protocol.trial_kind.is_pair:
        matched = _matched(rated, protocol.analysis.baseline)
        if unmatched := len(rated) - len(matched):
            account.append(f"Left out {unmatched:,} with no other bot's on the same item.")
        if not any(each.item for each in matched):
            account.append("No transcript names an item, so any two can be shown together.")
        rated = matched
    if checks:
        account.append(f"Known answers make checks of {len(checks):,}, which never count.")
    kept = {each.id for each in (*rated, *checks)}
    return TranscriptFile([each for each in transcripts if each.id in kept], account)


def count_by_bot(transcripts: list[Transcript], protocol: Protocol) -> Counter[str]:
    return Counter(each.bot for each in transcripts if each.id not in protocol.known_answers)


def most_trials(transcripts: list[Transcript], protocol: Protocol) -> int:
    """How many one worker can do, who reads no transcript twice."""
    by_item: dict[str, Counter[str]] = defaultdict(Counter)
    for each in transcripts:
        by_item[each.item][each.bot] += each.id not in protocol.known_answers
    if not protocol.trial_kind.is_pair:
        return sum(on_item.total() for on_item in by_item.values())
    return sum(most_pairs(on_item, protocol.analysis.baseline) for on_item in by_item.values())


def most_pairs(counts: Mapping[str, int], baseline: str | None) -> int:
    """How many pairs one item's transcripts make, if each is used once. `counts` is by bot."""
    total = sum(counts.values())
    if baseline and baseline in counts:
        return min(counts[baseline], total - counts[baseline])
    return min(total // 2, total - max(counts.values()))


def describe_sample(transcripts: list[Transcript]) -> list[str]:
    """The opening of the first transcript, as lines for a terminal."""
    first = next((each for each in transcripts if each.turns), None)
    if first is None:
        return []
    turns = [f"  {turn.speaker}: {one_line(turn.text)[:150]}" for turn in first.turns[:4]]
    return [f"The first has the id {first.id} and the bot {first.bot}. It begins:", *turns]


def _check_size(transcript: Transcript) -> None:
    said = [len(turn.said) for turn in transcript.turns]
    steps = [
        len(step.text) + len(step.arguments) + len(step.result or "")
        for turn in transcript.turns
        for step in turn.steps
    ]
    task = max(len(transcript.task_text), len(transcript.expected))
    for size, most, what in (
        (len(said), MAX_MESSAGES, "messages"),
        (max(said, default=0), MAX_MESSAGE_CHARS, "characters in one message"),
        (sum(said), MAX_CHARS, "characters in its messages"),
        (task, MAX_MESSAGE_CHARS, "characters in its task or in what is expected"),
        (len(steps), MAX_STEPS, "steps"),
        (max(steps, default=0), MAX_STEP_CHARS, "characters in one step"),
    ):
        if size > most:
            raise UserError(f"{transcript.id} has over {most:,} {what}; shorten it or leave it out")


def _with_tasks_as_items(transcripts: list[Transcript]) -> list[Transcript]:
    """The page shows one task above both chats, so chats on two tasks cannot stand together."""
    texts = dict.fromkeys(each.task_text for each in transcripts if each.task_text)
    names = {text: f"task-{number}" for number, text in enumerate(texts, 1)}
    return [replace(each, item=each.item or names.get(each.task_text, "")) for each in transcripts]


def _checks(transcripts: list[Transcript], protocol: Protocol) -> list[Transcript]:
    by_id = {each.id: each for each in transcripts}
    for name in protocol.known_answers:
        if name not in by_id:
            some = ", ".join(list(by_id)[:3])
            raise UserError(f"known_answers names {name!r}, which is not among their ids ({some}…)")
    checks = [by_id[name] for name in protocol.known_answers]
    if protocol.trial_kind.is_pair:
        on_item = Counter(each.item for each in checks)
        if alone := [each.id for each in checks if on_item[each.item] < 2]:
            raise UserError(
                f"the check {alone[0]} has no other on its item to stand beside; "
                "add one to known_answers"
            )
    return checks


def _matched(transcripts: list[Transcript], baseline: str | None) -> list[Transcript]:
    bots: dict[str, set[str]] = defaultdict(set)
    for each in transcripts:
        bots[each.item].add(each.bot)
    if not any(baseline in each for each in bots.values()):
        baseline = None  # The protocol refuses that name, and lists the right ones.
    items = {item for item, on_it in bots.items() if len(on_it) > 1 and baseline in (None, *on_it)}
    if not items:
        raise UserError(
            "no item has transcripts of two bots, so none can be shown side by side; "
            "check bot_column and item_column"
        )
    return [each for each in transcripts if each.item in items]
