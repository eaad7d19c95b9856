"""A provider that asks an OpenAI-compatible endpoint: llama.cpp, vLLM, Ollama or a hosted service."""

import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from explorer.errors import ProviderError
from explorer.phrases import as_text, clip
from .functions import DEFAULT_PROMPT, fill_prompt

_LONGEST_WAIT = 60
"""Seconds that the client may wait before a retry, when the server asks it to."""


@dataclass(frozen=True)
class Endpoint:
    """Passes the seed, and holds the answer to the answer set with a JSON schema.

    The key is read from the environment variable `api_key_env`. Without one, no key is sent.
    """

    model: str
    base_url: str
    api_key_env: str | None = None
    revision: str | None = None
    """The operator's name for the weights behind `model`. It goes into the fingerprint."""
    temperature: float = 1.0
    prompt: str = DEFAULT_PROMPT
    structured: bool = True
    """False for a server without JSON-schema output. The reply must then be one of the answers."""
    max_tokens: int | None = 256
    request_timeout: float = 60.0
    retries: int = 2
    concurrency: int = 4

    def __post_init__(self) -> None:
        if not self.base_url.startswith(("http://", "https://")):
            raise ProviderError(f"The base_url {self.base_url!r} must start with http:// or https://.")
        if self.concurrency < 1 or self.retries < 0 or self.request_timeout <= 0:
            raise ProviderError("concurrency and request_timeout must be above 0, and retries at least 0.")

    @property
    def timeout(self) -> float:
        """The longest that one call can take with all its retries. A reply that trickles is cut off then."""
        return (self.retries + 1) * (self.request_timeout + _LONGEST_WAIT)

    @property
    def fingerprint(self) -> dict[str, Any]:
        keys = ("model", "revision", "temperature", "prompt", "structured", "max_tokens")
        return {"kind": "endpoint", **{key: getattr(self, key) for key in keys}}

    def __call__(
        self, question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None
    ) -> str:
        import openai

        key = os.environ.get(self.api_key_env, "") if self.api_key_env else ""
        if self.api_key_env and not key:
            raise ProviderError(
                f"The environment variable {self.api_key_env} is not set. Put the endpoint's key in it"
            )
        with _connecting:
            client, slots = _connection(self, key)
        try:
            with slots:
                reply = client.chat.completions.create(
                    **self._request(question, answer_set, state, seed, key)
                )
            text = reply.choices[0].message.content.strip()
        except openai.OpenAIError as error:
            # The server's own reason, such as an unknown model, is in the body.
            cause = (
                f"{error} {as_text(error.body)}"
                if isinstance(error, openai.APIStatusError) and error.body
                else str(error)
            )
            cause = cause.replace(key, "(the key)") if key else cause
            raise ProviderError(
                f"The endpoint at {urlsplit(self.base_url).hostname} failed: {clip(cause, 300).rstrip('.')}"
            ) from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise ProviderError(
                "The endpoint's reply holds no answer. Check that base_url ends in /v1"
            ) from None
        return _answer_in(text, answer_set)

    def _request(
        self, question: str, answers: Sequence[str], state: dict[str, Any], seed: int | None, key: str
    ) -> dict[str, Any]:
        import openai

        prompt = fill_prompt(self.prompt, question, answers, state)
        request: dict[str, Any] = {
            "model": self.model,
            "temperature": 0 if seed is None else self.temperature,
        }
        if self.structured:
            prompt += '\nReply as JSON: {"answer": "..."}'
            schema = {
                "type": "object",
                "properties": {"answer": {"type": "string", "enum": list(answers)}},
                "required": ["answer"],
                "additionalProperties": False,
            }
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            }
        if seed is not None:
            request["seed"] = seed
        if self.max_tokens:
            request["max_tokens"] = self.max_tokens
        if not key:
            request["extra_headers"] = {"Authorization": openai.omit}
        return request | {"messages": [{"role": "user", "content": prompt}]}


_connecting = threading.Lock()


@cache
def _connection(endpoint: Endpoint, key: str) -> tuple[Any, threading.Semaphore]:
    """One client and one bound on concurrent requests for each endpoint, in each process."""
    import openai

    client = openai.OpenAI(
        base_url=endpoint.base_url,
        api_key=key or "none",
        timeout=endpoint.request_timeout,
        max_retries=endpoint.retries,
        # Records go to the address that the operator gave, and nowhere that it redirects to.
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )
    return client, threading.Semaphore(endpoint.concurrency)


def _answer_in(text: str, answers: Sequence[str]) -> str:
    """The answer that the reply names. Only case, quotes and a full stop may differ; nothing is guessed."""
    try:
        said = json.loads(text)["answer"]
    except (ValueError, KeyError, TypeError):
        said = text
    if said in answers:
        return str(said)
    alike = [answer for answer in answers if answer.casefold() == str(said).strip("\"'. ").casefold()]
    if len(alike) != 1:
        raise ProviderError(f"The endpoint answered {clip(text, 80)!r}, which is not in the answer set")
    return alike[0]
