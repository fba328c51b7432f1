"""The defaults that depend on other keys. A stored protocol has them filled in already."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from chatbots.bots.spec import BaseSpec
from chatbots.discovery.listeners import default_listener
from surveys.study_file import default_texts
from surveys.study_file.analysis import Analysis
from surveys.study_file.consent import default_consent
from surveys.study_file.partners import Partner
from surveys.study_file.protocol import Protocol

Table = TypeVar("Table", bound=BaseModel)


def with_defaults(protocol: Protocol) -> Protocol:
    protocol = _or_else(_with_texts(protocol), {"consent": default_consent(protocol)})
    discovery = _or_else(protocol.discovery, {"human_model": default_listener(protocol.language)})
    protocol = protocol.model_copy(update={"discovery": discovery})
    bots = {name: _partner(protocol, each) for name, each in protocol.bots.items()}
    chat = protocol.chat.fit_for_pairs() if protocol.has_human_arm else protocol.chat
    return protocol.model_copy(update={"bots": bots, "chat": chat, "analysis": _plan(protocol)})


def _plan(protocol: Protocol) -> Analysis:
    """Measures are compared with the control group. Ratings of a chat cannot be."""
    plan, outcomes = protocol.analysis, protocol.outcomes
    if protocol.control_arms and outcomes and plan.primary in (None, *outcomes):
        return _or_else(plan, {"baseline": protocol.control_arms[0]})
    return plan


def _with_texts(protocol: Protocol) -> Protocol:
    texts = dict(protocol.trial_kind.default_texts)
    if protocol.control_arms or (protocol.outcomes and not protocol.tasks):
        texts = dict(default_texts.EFFECTS)
    elif protocol.tasks and not texts:
        texts = dict(default_texts.TASKS)
    if not texts:
        return protocol
    recruiting = _or_else(protocol.recruiting, {"description": texts.pop("description")})
    protocol = _or_else(protocol, {**texts, "personas": "none"})
    return protocol.model_copy(update={"recruiting": recruiting})


def _partner(protocol: Protocol, partner: Partner) -> Partner:
    if not isinstance(partner, BaseSpec):
        return partner
    if protocol.tasks or protocol.chat.markdown:
        partner = partner.for_assistants()
    if partner.rerank:
        rerank = _or_else(partner.rerank, protocol.discovery.for_rerankers())
        partner = partner.model_copy(update={"rerank": rerank})
    return partner


def _or_else(table: Table, defaults: Mapping[str, Any]) -> Table:
    """The table, with these values for the keys that the study file leaves out."""
    unset = {key: value for key, value in defaults.items() if key not in table.model_fields_set}
    return table.model_copy(update=unset)
