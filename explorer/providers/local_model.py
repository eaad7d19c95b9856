"""A provider that runs a Hugging Face language model on this machine."""

import hashlib
import math
import os
import threading
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache, cached

from explorer.errors import ProviderError
from explorer.statements import stated
from . import local_chat
from .chat import Json
from .functions import DEFAULT_PROMPT, describe_failure, draw, fill_prompt, pick

_ANSWERS_AT_ONCE = 16

# A model uses every core, and its tokenizer cannot be shared between threads.
_lock = threading.Lock()


@dataclass(frozen=True)
class LocalModel:
    """Scores each allowed answer by its likelihood, then samples one with the seed.

    Without a seed, or at temperature 0, it takes the likeliest. `model` is a name on the hub or a folder.
    """

    model: str
    revision: str | None = None
    temperature: float = 1.0
    prompt: str = DEFAULT_PROMPT
    timeout: float = 300.0

    may_ignore_seed = False

    def prepare(self) -> "_Scorer":
        """Load the model, once for the process. A failure is remembered too."""
        if isinstance(scorer := _load(self.model, self.revision), str):
            raise ProviderError(stated("local_model_not_loaded", model=self.model, failure=scorer))
        return scorer

    def forget(self) -> None:
        """Drop the remembered scores, so that the next call runs the model again."""
        self.prepare().scores.cache_clear()

    @property
    def fingerprint(self) -> dict[str, Any]:
        settings = {key: value for key, value in asdict(self).items() if key != "timeout"}
        return {"kind": "local-model", **settings, "revision": self.prepare().revision}

    def __call__(
        self, question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None
    ) -> str:
        prompt, scorer = fill_prompt(self.prompt, question, answer_set, state), self.prepare()
        with _lock:
            scores = scorer.scores(prompt, tuple(answer_set))
        if seed is None or self.temperature <= 0:
            return answer_set[scores.index(max(scores))]
        weights = [math.exp((score - max(scores)) / self.temperature) for score in scores]
        return pick(answer_set, weights, draw(question, seed))

    def chat(self, request: Json) -> Json:
        loaded = self.prepare()
        with _lock:
            return local_chat.respond(loaded.model, loaded.tokenizer, request)


class _Scorer:
    def __init__(self, model: Any, tokenizer: Any, revision: str) -> None:
        self.model, self.tokenizer, self.revision = model, tokenizer, revision
        self.scores = cached(LRUCache(4096), info=True)(self._scores)
        """Remembered by prompt, so further seeds cost nothing."""

    def _scores(self, prompt: str, answers: tuple[str, ...]) -> list[float]:
        """The log-likelihood of each answer. The prompt runs once, and each continues from its cache."""
        import torch

        lead, options = self.tokens(prompt, answers)
        room = getattr(self.model.config, "max_position_embeddings", math.inf)
        if len(lead) + max(map(len, options)) > room:
            raise ProviderError(stated("local_prompt_too_long", tokens=len(lead), most=room))
        scores = []
        with torch.inference_mode():
            output = self.model(torch.tensor([lead]), use_cache=True, logits_to_keep=1)
            first = output.logits[0, -1].log_softmax(-1)
            for start in range(0, len(options), _ANSWERS_AT_ONCE):
                batch = options[start : start + _ANSWERS_AT_ONCE]
                width = max(map(len, batch)) - 1
                if width:
                    cache = deepcopy(output.cache)
                    cache.batch_repeat_interleave(len(batch))
                    # Padding on the right cannot affect the tokens before it.
                    padded = torch.tensor([(tokens + tokens[-1:] * width)[:width] for tokens in batch])
                    rest = self.model(padded, cache=cache).logits.log_softmax(-1)
                scores += [
                    float(first[tokens[0]])
                    + sum(float(rest[row, at, token]) for at, token in enumerate(tokens[1:]))
                    for row, tokens in enumerate(batch)
                ]
        return scores

    def tokens(self, prompt: str, answers: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """The tokens of the prompt, and of each answer as its continuation."""
        chat = bool(self.tokenizer.chat_template)
        if chat:
            message = [{"role": "user", "content": prompt}]
            prompt = self.tokenizer.apply_chat_template(message, add_generation_prompt=True, tokenize=False)
        lead = self.tokenizer.encode(prompt if chat else f"{prompt}\nAnswer:", add_special_tokens=not chat)
        options = [self.tokenizer.encode(a if chat else f" {a}", add_special_tokens=False) for a in answers]
        # "No" is always likelier than "No action" unless it must also end there.
        ends = [
            not tokens or any(o != tokens and o[: len(tokens)] == tokens for o in options)
            for tokens in options
        ]
        if any(ends):
            options = [[*tokens, self.tokenizer.eos_token_id] for tokens in options]
        return lead, options


T = TypeVar("T")


def load_model(load: Callable[[bool], T]) -> T | Exception:
    """`load(local_only)`, or why it fails. A model that is already here must load without any request."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    for local_only in (True, False):
        try:
            return load(local_only)
        except Exception as error:  # noqa: BLE001 - the hub client and each weight format raise their own
            failure = error
    return failure


@cached({}, condition=threading.Condition())
def _load(name: str, revision: str | None) -> _Scorer | str:
    def load(local_only: bool) -> _Scorer:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        options = {"revision": revision, "local_files_only": local_only, "trust_remote_code": False}
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, **options).eval()
        return _Scorer(model, tokenizer, _revision(name, revision, model))

    return describe_failure(loaded) if isinstance(loaded := load_model(load), Exception) else loaded


def _revision(name: str, asked: str | None, model: Any) -> str:
    """The hub's commit, or for a folder a digest of the weights."""
    from huggingface_hub import try_to_load_from_cache

    if not Path(name).exists() and isinstance(
        file := try_to_load_from_cache(name, "config.json", revision=asked), str
    ):
        return Path(file).parent.name
    digest = hashlib.sha256()
    for weights in model.parameters():
        digest.update(weights.detach().contiguous().numpy())
    return f"weights-{digest.hexdigest()[:16]}"
