"""How many of a study's dialogues the machine can carry at once."""

import statistics

from django.conf import settings

from chatbots.bots.spec import BaseSpec
from surveys.study_file.partners import Partner
from surveys.study_file.protocol import Protocol

# The dialogues that two cores carry if all are with one sort of bot.
# See docs/hosting/performance.md.
WITH_LOCAL_LANGUAGE_MODEL = 6
WITH_RERANKING = 24
WITH_FAST_RERANKING = 150
WITH_NETWORK = 240
WITHOUT_COMPUTING = 1200


def capacity_for(protocol: Protocol) -> int:
    """EVALSITE_CAPACITY if it is set, and otherwise what the study's mix of bots allows."""
    if settings.EVALSITE_CAPACITY:
        return settings.EVALSITE_CAPACITY
    if not protocol.bots:
        return WITHOUT_COMPUTING
    capacities = [_capacity_with(partner) for partner in protocol.bots.values()]
    return round(statistics.harmonic_mean(capacities, list(map(protocol.quota, protocol.bots))))


def _capacity_with(partner: Partner) -> int:
    if not isinstance(partner, BaseSpec):
        return WITHOUT_COMPUTING
    if partner.computes_locally and partner.kind != "network":
        return WITH_LOCAL_LANGUAGE_MODEL
    if partner.rerank:
        return WITH_FAST_RERANKING if partner.rerank.allocation == "fast" else WITH_RERANKING
    return WITH_NETWORK if partner.computes_locally else WITHOUT_COMPUTING
