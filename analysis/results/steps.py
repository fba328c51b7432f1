"""What bots did with their tools, and what raters said of each call."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from analysis.dataset import Dataset, View
from analysis.items import cluster_rows
from analysis.records import Question, Shown, Trial
from analysis.results.outcomes import Outcomes
from chatbots.conversation import Step

ALL_TOOLS = "(all tools)"


def calls_in(view: View) -> Iterator[Step]:
    return (step for reply in view.replies for step in reply.steps if step.kind == "tool")


def chats_of(outcomes: Outcomes) -> list[View]:
    """Each analysed chat once, and each stored transcript whether or not anyone has rated it."""
    live = {(id(v.dialogue), v.side): v for v in outcomes.views if not v.dialogue.is_stored}
    return [*live.values(), *_stored(outcomes.dataset)]


def _stored(dataset: Dataset) -> Iterator[View]:
    checks = dataset.check_ids()
    for dialogue in dataset.dialogues:
        if dialogue.is_stored and dialogue.messages and dialogue.id not in checks:
            side = int(dialogue.seats[0].kind != "human")
            # What a bot did depends on who chatted with it, and not on who read it later.
            author = dialogue.seats[side].author
            shown = (Shown(dialogue=dialogue.id, judged=0 if side else 1),)
            yield View(dialogue, side, Trial(id=dialogue.id, shown=shown, rater=author))


def call_counts(chats: Sequence[View]) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each tool, a row for each chat: its clusters, `bot`, `calls`, `failed` and `unanswered`.

    All tools together come first, and then the most used.
    """
    calls = pd.DataFrame(
        [
            (row, step.name, 1, int(step.is_error), int(step.result is None and not step.is_error))
            for row, view in enumerate(chats)
            for step in calls_in(view)
        ],
        columns=["row", "tool", "calls", "failed", "unanswered"],
    )
    if calls.empty:
        return
    clusters = cluster_rows([(view,) for view in chats])
    clusters["bot"] = [view.dialogue.bot for view in chats]
    by_tool = sorted(calls.groupby("tool"), key=lambda each: -len(each[1]))
    for tool, own in [(ALL_TOOLS, calls), *by_tool]:
        sums = own.drop(columns="tool").groupby("row").sum().reindex(clusters.index, fill_value=0)
        yield str(tool), clusters.join(sums)


def step_answers(outcomes: Outcomes, question: Question) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each tool, a row for each answer: the clusters of its rating, `bot` and `value`."""
    given = [
        (row, view.dialogue.messages[answer.message].steps[answer.step].name, answer.value)
        for row, view in enumerate(outcomes.views)
        for answer in view.answers_to(question.name)
        if answer.value is not None and answer.message is not None and answer.step is not None
        if answer.step < len(view.dialogue.messages[answer.message].steps)
    ]
    if not given:
        return
    rows, tools, values = zip(*given, strict=True)
    frame = outcomes.clusters.iloc[list(rows)].reset_index(drop=True)
    frame = frame.assign(tool=tools, value=pd.Series(values, dtype=object))
    yield ALL_TOOLS, frame
    for tool, _ in Counter[str](tools).most_common():
        yield tool, frame[frame["tool"] == tool]
