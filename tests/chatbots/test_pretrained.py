"""The promises that the model card makes about the shipped weights."""

import pytest

from chatbots.bots.base import Conversation, Turn
from chatbots.bots.registry import build_bot, spec_from_name
from chatbots.corpora.layout import find_corpus
from chatbots.corpora.personachat import all_pairs, read_personachat
from chatbots.dealing import deal
from chatbots.discovery import fact_probabilities, fitted_temperature
from chatbots.discovery.human_model import load_human_model
from chatbots.evaluation.calibration import score_speakers
from chatbots.evaluation.perplexity import measure_perplexity
from chatbots.networks.batch import encode_pairs
from chatbots.networks.config import NETWORKS
from chatbots.networks.storage import load_model
from chatbots.networks.weights import PRETRAINED, read_stored
from chatbots.personas import builtin_personas


def test_the_weights_fit_in_32_megabytes():
    assert sum(path.stat().st_size for path in PRETRAINED.rglob("*")) <= 32_000_000


def test_validation_perplexity(real_data):
    """The whole split takes a minute, so a slice checks the figures that training recorded."""
    recorded = {name: min(read_stored(name).training["perplexities"]) for name in NETWORKS}
    assert recorded["profile_memory_plus"] <= 29
    assert recorded["profile_mixture"] <= 27
    assert max(recorded, key=recorded.get) == "seq2seq"
    pairs = all_pairs(read_personachat(find_corpus(real_data, "valid")))[::11]
    for name in NETWORKS:
        model = load_model(name)
        found = measure_perplexity(model.network, encode_pairs(pairs, model.vocabulary))
        assert found.perplexity == pytest.approx(recorded[name], rel=0.05)
        assert found.unknown_rate <= 0.02


def test_the_listener_finds_true_facts_in_unseen_dialogues(real_data):
    speakers = score_speakers(load_human_model(), find_corpus(real_data, "test"), 150, seed=0)
    assert speakers.precision(1.0) >= 0.75
    assert speakers.precision(fitted_temperature("profile_mixture")) >= 0.75


def test_the_listener_hears_related_words():
    facts = ["I have a dog.", "I am a nurse.", "I hate rain.", "I play chess.", "I live on a boat."]
    chat = [("What do you do?", "I work nights at the hospital."), ("Any pets?", "One old puppy!")]
    table = load_human_model().log_likelihoods(chat, facts)
    assert set(fact_probabilities(table, k=2).argsort()[-2:]) == {0, 1}


@pytest.mark.parametrize("allocation", ["equal", "adaptive", "fast"])
def test_a_question_is_worth_more_than_a_grunt(allocation):
    spec = spec_from_name("seq2seq+rerank")
    rerank = spec.rerank.model_copy(update={"simulations": 80, "allocation": allocation})
    bot = build_bot(spec.model_copy(update={"rerank": rerank}))
    _, chat = deal(builtin_personas(), seed=0)
    question, grunt = bot.expected_gains(["What do you do for fun?", "Ok."], chat)
    assert question > grunt + 0.2


def test_a_bot_speaks_from_its_persona():
    bot, asked = build_bot(spec_from_name("profile_memory_plus")), Turn("human", "What do you do?")
    for job in ("nurse", "lawyer"):
        assert job in bot.reply(Conversation((asked,), (f"I am a {job}.", "I have a cat."))).text
