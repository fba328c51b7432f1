"""A Hugging Face chat model that runs in this process."""

import threading
from collections.abc import Callable

import jinja2
import torch
import transformers

from chatbots.bots.base import BotError, Conversation, OnText, Reply
from chatbots.bots.prompting import as_reply, chat_messages, turn_seed
from chatbots.bots.reasoning import is_mark, is_unmarked, opens_reasoning
from chatbots.bots.spec import HuggingFaceSpec
from chatbots.bots.streaming import Preview
from chatbots.errors import UserError
from chatbots.hub import load_pretrained

_models: dict[tuple[str, str, str], "_SharedModel"] = {}
_loading = threading.Lock()


class _SharedModel:
    """Bots that differ only in prompt or sampling share one copy of the weights, and take turns."""

    def __init__(self, name: str, revision: str, device: str) -> None:
        self.tokeniser, model = load_pretrained("AutoModelForCausalLM", name, revision)
        if not self.tokeniser.chat_template:
            raise UserError(f"{name} has no chat template. Choose a chat or instruct model.")
        try:
            # Half precision is many times slower on most CPUs.
            self.model = model.float() if device == "cpu" else model.to(device)
        except (RuntimeError, AssertionError) as error:
            raise UserError(f'Could not use {device} ({error}). Try device = "cpu".') from error
        self.lock = threading.Lock()
        # Special tokens are left out of a reply, except those by which its reasoning is found.
        added = self.tokeniser.added_tokens_decoder
        self.unspoken = {
            i for i, token in added.items() if token.special and not is_mark(token.content)
        }
        self.system_role = self._takes_system_role()

    def _takes_system_role(self) -> bool:
        messages = [{"role": role, "content": "Hello"} for role in ("system", "user")]
        try:
            self.tokeniser.apply_chat_template(messages, tokenize=False)
        except jinja2.TemplateError:
            return False
        return True


class _SeededSampler(transformers.LogitsProcessor):
    """Samples from its own generator, since other threads draw from torch's global one.

    The largest of the logits plus Gumbel noise is an exact sample, so greedy search does the rest.
    """

    def __init__(self, temperature: float, top_p: float, seed: int) -> None:
        self.temperature = temperature
        self.nucleus = transformers.TopPLogitsWarper(top_p) if top_p < 1 else None
        self.generator = torch.Generator().manual_seed(seed)

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        scores = scores / self.temperature
        if self.nucleus:
            scores = self.nucleus(input_ids, scores)
        uniform = torch.rand(scores.shape, generator=self.generator).to(scores.device)
        return scores - torch.log(-torch.log(uniform))


class _Watcher(transformers.LogitsProcessor):
    """Reports the tokens so far before each new one, and changes nothing."""

    def __init__(self, report: Callable[[torch.Tensor], None]) -> None:
        self.report = report

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        self.report(input_ids[0])
        return scores


class HuggingFaceBot:
    def __init__(self, spec: HuggingFaceSpec) -> None:
        self.spec = spec
        key = (spec.model, spec.revision, spec.device)
        with _loading:
            if key not in _models:
                _models[key] = _SharedModel(*key)
        self.shared = _models[key]

    def reply(self, conversation: Conversation) -> Reply:
        return self.candidates(conversation, 1)[0]

    def reply_streaming(self, conversation: Conversation, on_text: OnText) -> Reply:
        return self._replies(conversation, 1, Preview(on_text, self.spec.max_reply_chars))[0]

    def candidates(self, conversation: Conversation, count: int) -> list[Reply]:
        return self._replies(conversation, count)

    def _replies(
        self, conversation: Conversation, count: int, preview: Preview | None = None
    ) -> list[Reply]:
        tokeniser, model = self.shared.tokeniser, self.shared.model

        def watch(tokens: torch.Tensor) -> None:
            if preview and preview.is_due:
                # A character of several bytes may be only partly written.
                preview.show(self._decode(tokens[len(prompt) :]).rstrip("\ufffd"), in_reasoning)

        with self.shared.lock:
            prompt = self._prompt(conversation)
            in_reasoning = opens_reasoning(tokeniser.decode(prompt[-20:]))
            outputs = self._generate(prompt, count, turn_seed(conversation), _Watcher(watch))
            texts = [self._decode(row) for row in outputs]
        end = model.generation_config.eos_token_id or tokeniser.eos_token_id
        ended = torch.isin(outputs, torch.tensor(end))  # (count, tokens)
        details = {
            "model": self.spec.model,
            "prompt_tokens": len(prompt),
            "completion_tokens": int((ended.cumsum(dim=1) == 0).sum()),
        } | ({} if self.shared.system_role else {"system_role": False})
        replies = []
        for text, finished in zip(texts, ended.any(dim=1).tolist(), strict=True):
            if in_reasoning and not finished and is_unmarked(text):
                continue
            reply = as_reply(text, self.spec.max_reply_chars, ran_out=not finished)
            if reply.text:
                reason = "stop" if finished else "length"
                replies.append(reply.with_details({**details, "finish_reason": reason}))
        if not replies:
            error = BotError(
                f"{self.spec.model} gave an empty reply. "
                "If the model reasons before it answers, raise `max_tokens`.",
                permanent=True,
            )
            error.details = details
            raise error
        return replies

    def _decode(self, tokens: torch.Tensor) -> str:
        kept = [token for token in tokens.tolist() if token not in self.shared.unspoken]
        return self.shared.tokeniser.decode(kept)

    def _prompt(self, conversation: Conversation) -> list[int]:
        """The prompt's tokens, less the oldest exchanges if the model has no room for them."""
        messages = chat_messages(self.spec.system_prompt, conversation, self.shared.system_role)
        # The message that holds the system prompt always stays.
        first = 1 if messages[0]["role"] == "system" or not self.shared.system_role else 0
        window = getattr(self.shared.model.config, "max_position_embeddings", 1_000_000)
        while len(tokens := self._encode(messages)) + self.spec.max_tokens > window:
            if len(messages) - first <= 2:
                raise BotError(
                    f"{self.spec.model} reads {window} tokens at most. "
                    "Shorten `system_prompt` or lower `max_tokens`.",
                    permanent=True,
                )
            del messages[first : first + 2]
        return tokens

    def _encode(self, messages: list[dict[str, str]]) -> list[int]:
        tokeniser = self.shared.tokeniser
        try:
            text = tokeniser.apply_chat_template(
                [{**m, "content": self._plain(m["content"])} for m in messages],
                add_generation_prompt=True,
                tokenize=False,
            )
        except jinja2.TemplateError as error:
            raise BotError(
                f"The chat template of {self.spec.model} refused the messages: {error}",
                permanent=True,
            ) from error
        return tokeniser.encode(text, add_special_tokens=False)

    def _plain(self, text: str) -> str:
        """Break up control tokens, so that a worker cannot type a system message."""
        for token in self.shared.tokeniser.added_tokens_decoder.values():
            if token.special:
                text = text.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return text

    def _generate(
        self, prompt: list[int], count: int, seed: int, watcher: _Watcher
    ) -> torch.Tensor:
        model, spec = self.shared.model, self.spec
        defaults = model.generation_config
        temperature = spec.temperature
        if temperature is None:
            temperature = (defaults.temperature or 1.0) if defaults.do_sample or count > 1 else 0
        top_p = spec.top_p or defaults.top_p or 1.0
        samplers = [_SeededSampler(temperature, top_p, seed)] if temperature else []
        inputs = torch.tensor([prompt] * count, device=model.device)
        try:
            outputs = model.generate(
                inputs,
                attention_mask=torch.ones_like(inputs),
                do_sample=False,
                num_beams=1,
                max_new_tokens=spec.max_tokens,
                min_new_tokens=1,
                logits_processor=transformers.LogitsProcessorList([*samplers, watcher]),
            )
        except RuntimeError as error:
            raise BotError(f"{spec.model} failed: {error}") from error
        return outputs[:, len(prompt) :].cpu()
