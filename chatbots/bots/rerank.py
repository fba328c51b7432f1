"""Saying the candidate reply that is expected to reveal most about the human (section 3.4)."""

import random

import torch

from chatbots.bots.base import BotError, CandidateSource, Conversation, Reply
from chatbots.bots.spec import RerankSettings
from chatbots.discovery import exchanges
from chatbots.discovery.allocation import adaptive_allocation, equal_allocation, fast_allocation
from chatbots.discovery.belief import Belief
from chatbots.discovery.human_model import load_speaking_model
from chatbots.discovery.simulation import build_simulator

CANDIDATES_KEPT = 10
ALLOCATIONS = {"equal": equal_allocation, "adaptive": adaptive_allocation, "fast": fast_allocation}


class RerankingBot:
    def __init__(self, source: CandidateSource, settings: RerankSettings) -> None:
        self.source, self.settings = source, settings
        self.human = load_speaking_model(settings.human_model)

    def reply(self, conversation: Conversation) -> Reply:
        if len(conversation.fact_pool) <= self.settings.k:
            raise BotError(
                f"Re-ranking with k = {self.settings.k} needs more facts than that in the pool, "
                f"which has {len(conversation.fact_pool)}.",
                permanent=True,
            )
        offered = self.source.candidates(conversation, self.settings.candidates)
        candidates = list({reply.text: reply for reply in offered if reply.text.strip()}.values())
        if not candidates:
            if offered and not offered[0].is_empty:  # It was filtered, or only called a tool.
                return offered[0]
            raise BotError("The bot offered no candidate to re-rank.")
        gains = self.expected_gains([reply.text for reply in candidates], conversation)
        ranked = sorted(zip(candidates, gains, strict=True), key=lambda pair: -pair[1])
        top = [{"text": reply.text, "expected_gain": round(gain, 4)} for reply, gain in ranked]
        return ranked[0][0].with_details({"candidates": top[:CANDIDATES_KEPT]})

    def expected_gains(self, texts: list[str], conversation: Conversation) -> list[float]:
        """By how many nats the answer to each text is expected to raise the DiscoveryScore."""
        settings, pool = self.settings, conversation.fact_pool
        so_far = self.human.log_likelihoods(exchanges(conversation.transcript), pool)
        seed = random.Random(f"{conversation.seed}/{len(conversation.transcript)}").getrandbits(63)
        return ALLOCATIONS[settings.allocation](
            build_simulator(self.human, texts, pool),
            Belief(so_far, settings.k),
            settings.simulations,
            torch.Generator().manual_seed(seed),
        ).tolist()
