import pytest
from playwright.sync_api import expect

from surveys.models import Message
from tests.support import assert_accessible, bots
from tests.support.sitting import Worker
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)
REPLY = """## Resetting it

1. Open **Settings**
2. See [the help](http://127.0.0.1:9/help) ![logo](http://127.0.0.1:9/logo.png)

| Plan | Price | Seats | Support | Renewal | Cancellation |
|---|--:|---|---|---|---|
| Basic | 4 | 1 | Email | Monthly | Immediately |

```sh
router --reset --keep-settings --then-restart --and-tell-me-when-it-is-done
```

<img src="http://127.0.0.1:9/x.png"> That is all."""


def test_a_long_reply_streams_in_as_markdown_on_a_phone(site, page):
    writer = bots.plugin(bots.WritingBot, text=REPLY, pause_at=40)
    chat = {"markdown": True, "stream": True, "stream_speed": 1000}
    worker = Worker.entering(make_study(bots={"a": writer}, chat=chat)).start()
    fetched, box = [], page.get_by_label("Your message")
    page.on("request", lambda request: fetched.append(request.url))
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(site.url + worker.path)
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    one_line = box.bounding_box()["height"]
    box.fill("x" * 6001)
    box.press("Enter")
    expect(page.locator("#refusal")).to_contain_text("under 6000 characters")
    box.fill("My router")
    box.press("Shift+Enter")
    box.press_sequentially("is dead")
    assert box.bounding_box()["height"] > one_line

    bots.gate.clear()
    box.press("Enter")
    expect(page.locator("#partial strong")).to_have_text("Settings")
    page.reload()
    expect(page.locator("#partial strong")).to_have_text("Settings")
    expect(page.get_by_role("button", name="Send")).to_be_disabled()
    bots.gate.set()
    reply = page.locator("#messages .theirs")
    expect(reply.get_by_role("cell", name="Basic")).to_be_visible()
    expect(reply).to_contain_text('<img src="http://127.0.0.1:9/x.png"> That is all.')
    expect(page.locator("#partial")).to_be_empty()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(url.startswith(site.url) for url in fetched)
    assert list(Message.objects.values_list("text", flat=True)) == ["My router\nis dead", REPLY]
    assert_accessible(page)


def test_the_last_message_stays_in_sight_above_a_phones_keyboard(site, page):
    worker = Worker.entering(make_study(chat={"min_turns": 1, "max_turns": 9})).start()
    box = page.get_by_label("Your message")
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(site.url + worker.path)
    for turn in range(1, 5):
        expect(page.get_by_role("button", name="Send")).to_be_enabled()
        box.fill("a message that is long enough to need a second line on a phone")
        box.press("Enter")
        expect(page.locator("#messages .bubble")).to_have_count(2 * turn)
    page.set_viewport_size({"width": 360, "height": 340})
    box.fill("one\ntwo\nthree\nfour\nfive")
    for part in (page.locator("#messages .bubble").last, box):
        expect(part).to_be_in_viewport(ratio=1)


def test_formulas_and_arabic_are_shown_as_written_and_a_long_reply_stays_at_its_start(site, page):
    maths = r"The area is \(a_1*b_1 + a_2*b_2\), so \[ A = \frac{1}{2} \] and it costs $5 or $6."
    text = (
        "Python هي لغة برمجة سهلة.\n\n"
        + "- خطوة أخرى في القائمة\n" * 40
        + f"\n$${'x_1 + ' * 20}9$$\n"
    )
    text += f"\n{maths}"
    chat = {"markdown": True, "stream": True, "stream_speed": 1000, "min_turns": 1, "max_turns": 1}
    study = make_study(bots={"a": bots.plugin(bots.WritingBot, text=text)}, chat=chat)
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(site.url + Worker.entering(study).start().path)
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.get_by_label("Your message").fill("What is Python?")
    page.keyboard.press("Enter")
    expect(page.locator("#hint")).to_have_text("The chat is complete.")
    reply = page.locator(".theirs .bubble")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    expect(reply.locator("p").first).to_be_in_viewport(ratio=1)
    for is_rating in (False, True):
        if is_rating:
            page.get_by_role("button", name="Go to the questions").click()
            expect(page.get_by_text("How was your partner?")).to_be_visible()
        expect(reply.locator("p").first).to_have_css("direction", "rtl")
        expect(reply.locator("p").last).to_have_css("direction", "ltr")
        expect(reply).to_have_attribute("translate", "no")
        expect(reply.locator("math")).to_have_text(["x1+" * 20 + "9", "a1*b1+a2*b2", "A=12"])
        assert reply.get_by_text("9", exact=True).bounding_box()["x"] < 360
        one, two = (part.bounding_box() for part in reply.locator("mfrac mn").all())
        assert one["y"] < two["y"]
        expect(reply).to_contain_text("and it costs $5 or $6.")
