import random

import pytest

from chatbots.bots.reasoning import MARKS, split_reasoning

WEBUI = '<details type="reasoning" done="true">\n<summary>Thought for 2 seconds</summary>\n'


@pytest.mark.parametrize(
    "answer",
    [
        "Sure. Here is my thought process: two and two make four.",
        "Here is my thought process: two and two make four.",
        "Thanks for asking. Here is my response: no.",
        "Some models write <think> first. You can strip it.",
        "They write <think> first and </think> last.",
        'Wrap it as <reasoning lang="en">why</reasoning>, then answer.',
        "Use this:\n\n```xml\n<reasoning>why</reasoning>\n</think>\n```",
        "Split on this:\n~~~\n</think>",
        "Split on `</think>`, or on ``</think>``.",
        "Split on it:\n\n    text.split('</think>')\n",
        "`<think>` opens the block.",
        "<details><summary>More</summary>Text</details>",
        f"It writes:\n```html\n{WEBUI}</details>\n```",
    ],
)
def test_an_answer_that_mentions_reasoning_stays_whole(answer):
    assert split_reasoning(answer) == ("", answer)
    assert split_reasoning(f"<think>Hm.</think>\n{answer}") == ("Hm.", answer.strip())


@pytest.mark.parametrize(
    ("written", "reasoning", "answer"),
    [
        ("\n<think>One.</think> <THINK>Two.</THINK>Yes.", "One.\n\nTwo.", "Yes."),
        ("<think>\n\n</think>\n\nYes.", "", "Yes."),
        ("<think>Never closed", "Never closed", ""),
        ("<think>Say `</think>`.</think>Yes.", "Say `</think>`.", "Yes."),
        ("<think>Try\n```\nx\n</think>Yes.", "Try\n```\nx", "Yes."),
        (
            "About `<think>`.\n</think>\nIt ends at </think>.",
            "About `<think>`.",
            "It ends at </think>.",
        ),
        ("Here is my thought process: Easy. Here is my response: 4", "Easy.", "4"),
        (f"{WEBUI}&gt; It&#x27;s easy.\n> Very.\n</details>\nYes.", "It's easy.\nVery.", "Yes."),
        (f"Wait.\n{WEBUI}> Easy.\n</details>\nYes.", "Easy.", "Wait.\n\nYes."),
    ],
)
def test_reasoning_is_kept_apart(written, reasoning, answer):
    assert split_reasoning(written) == (reasoning, answer)


def test_no_word_is_lost_whatever_the_marks():
    draw = random.Random(0)
    pieces = [*MARKS, *MARKS.values(), "`", "\n```\n", "\n", *[" word "] * 20]
    for _ in range(2000):
        text = "".join(draw.choices(pieces, k=8))
        assert "".join(split_reasoning(text)).count("word") == text.count("word")
