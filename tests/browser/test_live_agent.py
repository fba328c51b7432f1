import pytest
from playwright.sync_api import expect

from surveys.models import Message
from tests.support.agent import serving_shop
from tests.support.sitting import Worker
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)
STUDY = """
name = "shop"
personas = "none"
bots.mystery = {{ kind = "ag-ui", url = "{url}" }}
chat = {{ min_turns = 2, typing_delay = 0, stream = true, stream_speed = 2000 }}
questions = [{{ name = "helpful", text = "Was it helpful?" }}]
"""


def test_a_worker_chats_with_a_pydantic_ai_agent_that_calls_a_tool(site, page):
    frames, box = [], page.get_by_label("Your message")
    page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
    with serving_shop() as shop:
        page.goto(site.url + Worker.entering(make_study(STUDY.format(url=shop.url))).start().path)
        for typed, replies in [
            ("Please refund A17", ["Let me see.", "Refunded A17."]),
            ("Thank you", ["Calls so far: 1."]),
        ]:
            expect(page.get_by_role("button", name="Send")).to_be_enabled()
            box.fill(typed)
            box.press("Enter")
            for reply in replies:
                expect(page.locator("#messages .theirs").last).to_contain_text(reply)

    assert shop.refunded == ["A17"]
    call = Message.objects.get(position=1).steps[-1]
    assert (call["name"], call["result"]) == ("refund", "Refunded A17.")
    for hidden in ("mystery", "They want a refund.", "order"):
        assert hidden not in "".join(frames)
