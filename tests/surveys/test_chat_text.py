"""Text is stored as it was written, and shown so that it runs and fetches nothing."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surveys.chat import replies
from surveys.chat.rules import MessageRefused
from surveys.lib import reply_markdown
from surveys.lib.message_text import as_written, direction
from surveys.lib.reply_markdown import MAX_HTML_CHARS, GrowingReply, reply_html
from surveys.models import Message
from surveys.study_file.chat import Chat
from tests.support import bots
from tests.support.sitting import Worker, run_owed_replies
from tests.support.studies import make_study

STEPS = "Do this:\n\n1. **Open** it\n2. Run\n\n    if a:\n    \tb()"
WRITER = bots.plugin(bots.WritingBot, text=STEPS)
PIECES = [*"[]()!<>`*#|:-\n\"'&\\ ", "http://a.test/x", "javascript:x", "<img src=x>", "```", "a"]
PIECES += ["$", "$$", r"\(", r"\)", r"\text{", "}", r"\href{x}", r"\style{x}", "&#x3c;", "<br>"]
BLOCKS = [
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "  ",
    "a",
    "|",
    "a|b\n-|-\n",
    "```",
    "$$",
    "> ",
    "# ",
    "*",
    "=",
]
HARMLESS = "p br em strong s code pre ul ol li blockquote hr h3 h4 h5 h6 span table thead tbody tr"


def test_line_breaks_reach_the_database_the_bot_and_the_page(db):
    worker = Worker.entering(make_study(bots={"a": WRITER}, chat={"markdown": True})).start()
    worker.say("first line\r\n  second\0 line\n")
    run_owed_replies()
    worker.say("**thanks**")
    written = ["first line\n  second line", STEPS, "**thanks**"]
    assert list(Message.objects.values_list("text", flat=True)) == written
    task = replies.describe(worker.seat.dialogue.jobs.latest("position"))
    assert [turn.text for turn in task.conversation.transcript] == written
    first, reply, _ = worker.state()["messages"]
    assert "html" not in first and "<strong>Open</strong>" in reply["html"]
    assert "<strong>Open</strong>" in worker.chat().page()


def test_beside_a_human_arm_a_line_break_gives_no_bot_away(db):
    study = make_study(bots={"a": WRITER, "people": {"kind": "human"}})
    worker = Worker.entering(study, arm=study.arms.get(name="a"), skips_delays=True).start().chat()
    assert STEPS in Message.objects.values_list("text", flat=True)
    assert "Do this: 1. **Open** it 2. Run if a: b()" in worker.page()


def test_markdown_brings_limits_that_suit_an_assistant(db):
    worker = Worker.entering(make_study(chat={"Markdown": True})).start()
    with pytest.raises(MessageRefused, match="under 6000 characters"):
        worker.say("x" * 6001)
    worker.say("a long question " * 200)
    assert (Chat().max_chars, Chat(markdown=True, max_words=30).max_words) == (1000, 30)


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_no_reply_yields_a_tag_that_runs_or_fetches(text):
    for tag, attributes in re.findall(r"</?(\w+)([^>]*)>", reply_html(text)):
        assert tag in f"{HARMLESS} th td math mrow mi mo mn mtext mspace mtable mtr mtd".split()
        allowed = "class|start|tabindex|dir|display|stretchy|form"
        assert re.fullmatch(rf'( ({allowed})="[^"]*")*', attributes)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        (
            "[help](http://a.test/?a&b)",
            'help <span class="address">(http://a.test/?a&amp;b)</span>',
        ),
        ("<http://a.test>", "<p>http://a.test</p>"),
        ("![a <cat>](http://a.test/c.png)", "[a &lt;cat&gt;] <span"),
        ("<script>x</script>", "&lt;script&gt;x"),
        ("a|b\n-|-:\n1|2", '<td class="align-right">2</td>'),
        ("one\ntwo", "one<br>"),
        ("a|b\n-|-\n`ls | wc`|$5", "<td><code>ls | wc</code></td>\n<td>$5</td>"),
        ("> a|b\n> -|-\n> | $P(A|B)$ | 2 | 3 |", "</math></td>\n<td>2 | 3</td>"),
        (r"$$a=1 \\ b=2$$", "<mn>1</mn><mspace></mspace></mtd></mtr><mtr><mtd><mi>b</mi>"),
        ("a|b\n-|-\n1<br>2|`<br>`", "<td>1<br>\n2</td>\n<td><code>&lt;br&gt;</code>"),
        ("Write <br> there", "Write &lt;br&gt; there"),
        ("[a][1]\n\n[1]: http://a.test", "[1]: http://a.test"),
        (r"$\text{<b>} \href{http://a.test}{x}$", "<mtext>&lt;b&gt;</mtext><mrow><mrow><mi>x"),
        (r"\(\frac{\)", r"<code>\(\frac{\)</code>"),
        (r"\(\def\a{\a\a}\a\)", r"<code>\(\def"),
    ],
)
def test_what_a_reply_held_can_still_be_read(text, html):
    assert html in reply_html(text)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (r"\(a*b\) and \[ A = \frac{1}{2} \] cost $5 or $6", 2),
        ("$x$, $2x + 1$, $f(x)$, $ a_1 $, $$x$$ and 面积是$S$。", 6),
        ("So\n$$\na\n=\n- b\n$$\nholds", 1),
        ("1. Add\n   \\[\n   a\n   + b\n   \\]", 1),
        (r"It is $\$5 + x$.", 1),
        ("From $5-$10, US$5 or A$7, 5$/day or 9$/week, $5 (or 4$)", 0),
        ("Cheap ($), dear ($), $$ or $$$, **$5** or **$**", 0),
        ("Set $HOME/$USER and $A_B=$C, or `$x$`", 0),
        (r"See \[1\] and \[the note\], for \$5 or \$x\$", 0),
    ],
)
def test_formulas_are_told_from_prices_and_citations(text, count):
    assert reply_html(text).count("<math") == count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Python هي لغة برمجة", "rtl"),
        ("**API** זה ממשק\n```\nfor each in the list: print it out\n```", "rtl"),
        ("مرحبا is how people say hello", "ltr"),
        ("12 + 3", "ltr"),
    ],
)
def test_a_text_runs_in_the_direction_of_its_words(text, expected):
    assert direction(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "|a" * 2000 + "\n" + "|-" * 2000 + "\n" + "a\n" * 6000,
        "- a\n" * 5000,
        "![" * 10_000,
        ">" * 19 + "a\n" + "b\n" * 20_000,
        "$x^2$ " * 3000,
        "a" * 50_001,
    ],
    ids=["ragged table", "list", "brackets", "quotes", "formulas", "length"],
)
def test_past_a_bound_a_reply_has_no_html(text):
    assert reply_html(text) == ""


def test_a_link_that_is_used_again_and_again_is_not_repeated():
    text = f"[a]: http://a.test/{'x' * 10_000}\n\n" + "[a] " * 1000
    assert 0 < len(reply_html(text)) < 2 * len(text) < MAX_HTML_CHARS


@given(st.lists(st.sampled_from(BLOCKS), max_size=25).map("".join), st.integers(1, 5))
def test_a_reply_that_grew_looks_like_one_that_came_whole(text, step):
    growing = GrowingReply()
    growing.html("A first try\n\nthat broke off\n")
    for length in [*range(0, len(text), step), len(text)]:
        whole = reply_markdown.render(reply_markdown.parse(text[:length]))
        assert growing.html(text[:length]) == whole


@pytest.mark.parametrize(
    "text",
    ["1. An item\n" * 500, "a|b\n-|-\n" + "one|two\n" * 500, "A paragraph.\n\n" * 500],
    ids=["list", "table", "prose"],
)
def test_a_growing_reply_is_parsed_about_once(text, monkeypatch):
    parsed, parse, growing = [], reply_markdown.parse, GrowingReply()
    monkeypatch.setattr(reply_markdown, "parse", lambda *a: parsed.append(a[0]) or parse(*a))
    for length in range(60, len(text), 60):
        assert growing.html(text[:length])
    assert len("".join(parsed)) < 2 * len(text)


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_can_be_stored_and_is_tidied_only_once(text):
    assert as_written(as_written(text)) == as_written(text)
    assert b"\0" not in as_written(text).encode()


def test_a_worker_is_told_that_a_reply_was_filtered_and_goes_on(db):
    worker = Worker.entering(make_study()).start()
    worker.say("hello there")
    run_owed_replies()
    Message.objects.filter(position=1).update(text="", details={"filtered": True})
    assert "content filter" in worker.state()["messages"][1]["note"]
    assert "A content filter stopped this reply." in worker.chat().page()
