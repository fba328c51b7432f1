from itertools import product

import pytest
import torch

from chatbots import decoding
from chatbots.bots.base import BotError, Conversation, Reply, Turn
from chatbots.bots.neural import NeuralBot
from chatbots.bots.repeats import without_repeats
from chatbots.bots.rerank import RerankingBot
from chatbots.bots.spec import NetworkSpec, RerankSettings
from chatbots.decoding import Decoder
from chatbots.networks.batch import Batch, Example
from chatbots.networks.storage import save_model
from chatbots.networks.vocabulary import END, UNKNOWN
from tests.chatbots.tiny import FACTS, VARIANTS, tiny_model

HELLO = Conversation((Turn("human", "hello there"),), tuple(FACTS[:2]), tuple(FACTS), seed=3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_beam_of_one_is_greedy(variant):
    model = tiny_model(*variant)
    model.network.output_bias[END] -= 1
    decoder = Decoder(model, "any pets?", FACTS)
    [found], expected = decoder.beam_search(1), decoder.greedy()
    assert found.words == expected.words
    assert found.log_probability == pytest.approx(expected.log_probability, abs=1e-3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_wide_beam_finds_what_exhaustive_search_finds(variant, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_WORDS", 2)
    model = tiny_model(*variant)
    encode, words = model.vocabulary.encode, model.vocabulary.words
    sayable = [
        i for i in range(END + 1, model.network.config.vocabulary_size) if words[i] != "shit"
    ]
    replies = [r for n in (1, 2) for r in product(sayable, repeat=n) if words[r[0]].isalnum()]
    examples = [Example(encode("nice"), reply, [encode(FACTS[0])]) for reply in replies]
    best = model.network.score(Batch.of(examples, torch.device("cpu"))).sum(dim=1).topk(20)
    found = Decoder(model, "nice", FACTS[:1]).beam_search(3000, count=20)
    assert [h.log_probability for h in found] == pytest.approx(best.values.tolist(), abs=1e-4)
    assert found[0].words == model.vocabulary.decode(replies[best.indices[0]])


def test_no_reply_is_empty_unknown_or_obscene_however_likely():
    model = tiny_model("profile_memory_plus")
    tempting = [END, UNKNOWN, model.vocabulary.ids["shit"], model.vocabulary.ids["."]]
    model.network.output_bias[tempting] += 20
    decoder = Decoder(model, "shit zorblax")
    for words, _ in [
        decoder.greedy(),
        *decoder.beam_search(30, 30),
        *(decoder.sample(n) for n in (1, 2)),
    ]:
        assert words[0].isalnum()
        assert not {"shit", "<unk>"} & set(words)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_ngram_blocking_stops_a_loop(size):
    model = tiny_model("seq2seq")
    model.network.output_bias[model.vocabulary.ids["dog"]] += 20
    model.network.output_bias[END] -= 20
    assert Decoder(model, "").greedy().words == ["dog"] * decoding.MAX_WORDS
    words = Decoder(model, "", block_ngrams=size).greedy().words
    ngrams = [tuple(words[start : start + size]) for start in range(len(words) - size + 1)]
    assert words[:size] == ["dog"] * size
    assert len(set(ngrams)) == len(ngrams)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    save_model(tiny_model("profile_mixture"), folder)
    return str(folder)


@pytest.mark.parametrize("method", ["greedy", "beam"])
@pytest.mark.parametrize("avoid", [False, True])
def test_avoiding_repeats_is_an_option(weights, method, avoid):
    bot = NeuralBot(NetworkSpec(weights=weights, decoding=method, avoid_repeats=avoid))
    transcript = []
    for _ in range(3):
        transcript.append(Turn("human", "nice"))
        transcript.append(Turn("bot", bot.reply(Conversation(tuple(transcript))).text))
    assert len({turn.text for turn in transcript[1::2]}) == (3 if avoid else 1)


def test_a_question_in_other_words_is_still_a_repeat():
    earlier = [
        Turn("bot", "I'm a student. Do you have any hobbies?"),
        Turn("bot", "Fine. And you?"),
    ]
    repeats = ["That's cool. Do you have any hobbies?", "What are your hobbies?", "fine, and you"]
    fresh = ["Do you have any pets?", "I swim. And you?"]
    kept = without_repeats([Reply(text) for text in repeats + fresh], earlier)
    assert [reply.text for reply in kept] == fresh


@pytest.mark.parametrize("allocation", ["equal", "adaptive"])
def test_reranking_says_its_best_candidate_and_follows_the_seed(weights, allocation):
    source = NeuralBot(NetworkSpec(weights=weights, beam_width=12))
    settings = RerankSettings(human_model=weights, candidates=12, allocation=allocation)
    bot = RerankingBot(source, settings)
    reply = bot.reply(HELLO)
    ranked = reply.details["candidates"]
    assert reply.text == ranked[0]["text"]
    assert ranked[0]["expected_gain"] > ranked[-1]["expected_gain"]
    assert {c["text"] for c in ranked} <= {c.text for c in source.candidates(HELLO, 12)}
    assert bot.reply(HELLO) == reply
    assert bot.reply(Conversation(HELLO.transcript, HELLO.persona, HELLO.fact_pool, 4)) != reply


class Fixed:
    def __init__(self, *texts):
        self.texts = texts

    def candidates(self, conversation, count):
        return [Reply(text, {"tokens": 7}) for text in self.texts]


@pytest.mark.parametrize("allocation", ["equal", "adaptive"])
def test_any_source_can_be_reranked_and_keeps_its_details(weights, allocation):
    settings = RerankSettings(human_model=weights, allocation=allocation, simulations=1)
    reply = RerankingBot(Fixed("Ça va? 🙂", " ", "Ça va? 🙂"), settings).reply(HELLO)
    assert (reply.text, reply.details["tokens"]) == ("Ça va? 🙂", 7)
    assert len(reply.details["candidates"]) == 1


def test_reranking_needs_candidates_and_a_pool(weights):
    settings = RerankSettings(human_model=weights)
    with pytest.raises(BotError, match="no candidate"):
        RerankingBot(Fixed(), settings).reply(HELLO)
    with pytest.raises(BotError, match="pool"):
        RerankingBot(Fixed("Hi."), settings).reply(Conversation())
