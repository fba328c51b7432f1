import pytest
from asgiref.sync import async_to_sync

from chatbots.self_assessment import availability
from chatbots.self_assessment.detector import Detector, load_detector
from chatbots.self_assessment.encoder import load_encoder
from surveys.chat import help_prompt, room
from surveys.models import Answer
from surveys.study_file.reading import StudyFileError, read_study_file
from tests.support.sitting import Worker, run_owed_replies
from tests.support.sockets import ChatSocket
from tests.support.studies import make_study

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def detector_says(monkeypatch, tmp_path):
    """Installs a real detector whose weights make it give the same margin for everything."""
    load_encoder(download=True)

    def install(margin):
        shipped = Detector.read(availability.SHIPPED)
        Detector(0 * shipped.weights, margin, shipped.card).save(tmp_path)
        monkeypatch.setenv(availability.SETTING, str(tmp_path))

    return install


def asking_study(rate, turns):
    asking = {"ask_when_unsure": True, "max_ask_rate": rate}
    return make_study(self_assessment=asking, chat={"min_turns": turns, "max_turns": turns})


def test_the_worker_is_asked_over_the_socket_and_the_answer_is_stored(site, detector_says):
    detector_says(0)
    worker = Worker.entering(asking_study(rate=1, turns=3)).start()
    with ChatSocket(site.url, worker.path) as socket:
        socket.send(type="say", position=0, text="How are you?")
        socket.messages(2)
        socket.send(type="say", position=2, text="That is what I said.")
        frame = socket.until(lambda frame: frame["messages"][1]["questions"])
        assert frame["messages"][1]["questions"][0]["text"] == "Did that answer help?"
        assert "probability" not in str(socket.frames)
        socket.send(type="rate", position=1, question="answer_helped", value="No")
        socket.until(lambda frame: frame["messages"][1]["questions"][0]["value"] == "No")

    answer = Answer.objects.get(question="answer_helped")
    doubt = {"probability": 0.5, "detector": load_detector().signature}
    assert (answer.value, answer.message.details["help_prompt"]) == ("No", doubt)


@pytest.mark.parametrize(("margin", "prompts"), [(0, 2), (2, 0), (-2, 0)])
def test_only_doubt_brings_a_prompt_and_no_more_than_the_cap(detector_says, margin, prompts):
    detector_says(margin)
    worker = Worker.entering(asking_study(rate=0.4, turns=6)).start()
    for turn in range(6):
        worker.say(f"This is message {turn}.")  # Unanswered prompts hold nobody up.
        async_to_sync(help_prompt.consider)(worker.place.dialogue_id, 2 * turn)
        run_owed_replies()
    assert len(room.Room(worker.place).questions()) == prompts


def test_it_is_off_in_the_papers_study():
    assert not read_study_file("paper").protocol.self_assessment.ask_when_unsure


def test_a_study_that_could_never_ask_is_refused(monkeypatch):
    with pytest.raises(StudyFileError, match="allows no question"):
        asking_study(rate=0.1, turns=3)
    monkeypatch.setenv(availability.SETTING, "off")
    with pytest.raises(StudyFileError, match="To turn it on"):
        asking_study(rate=0.5, turns=4)
