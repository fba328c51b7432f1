"""The language model that answers a study's questions beside its workers."""

import hashlib
import json
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from chatbots.bots.spec import HuggingFaceSpec, LanguageModelSpec, OpenAISpec
from surveys.study_file.section import lower_case, plain_keys

JUDGE_PROMPT = "You are a careful and impartial rater in a study of chatbots."
# A change to one of these makes another judge. Keys, limits and patience leave it the same.
DEFINING_KEYS = ("kind", "model", "base_url", "revision", "system_prompt", "temperature", "top_p")


class OpenAIJudge(OpenAISpec):
    longest_wait = 24 * 3600  # No worker is waiting.

    rerank: None = None
    system_prompt: str = Field(JUDGE_PROMPT, max_length=100_000)
    max_reply_chars: int = Field(20_000, ge=20, le=20_000)
    max_tokens: int = Field(2000, ge=1, le=100_000)
    timeout_seconds: float = Field(120, gt=0, le=600)
    retries: int = Field(4, ge=0, le=5)


class HuggingFaceJudge(HuggingFaceSpec):
    rerank: None = None
    system_prompt: str = Field(JUDGE_PROMPT, max_length=100_000)
    max_reply_chars: int = Field(20_000, ge=20, le=20_000)
    max_tokens: int = Field(400, ge=1, le=4096)


def _with_kind(table: Any) -> Any:
    table = plain_keys(table)
    if not isinstance(table, dict):
        return table
    if table.get("rerank"):
        raise ValueError("a judge gives one answer, so it has nothing to re-rank; remove `rerank`")
    return {**table, "kind": lower_case(table.get("kind", "openai"))}


Judge = Annotated[
    OpenAIJudge | HuggingFaceJudge, Field(discriminator="kind"), BeforeValidator(_with_kind)
]


def judge_digest(judge: LanguageModelSpec) -> str:
    """Stored with each answer, so that the answers of different judges are never pooled."""
    defining = [getattr(judge, key, None) for key in (*DEFINING_KEYS, "extra_body")]
    return hashlib.sha256(json.dumps(defining, sort_keys=True).encode()).hexdigest()[:16]
