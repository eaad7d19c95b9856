"""A provider that asks an OpenAI-compatible endpoint: llama.cpp, vLLM, Ollama, Azure or a hosted service."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urlsplit

from explorer.errors import ProviderError
from explorer.inputs.values import mapping
from explorer.phrases import as_text, clip
from explorer.statements import Statement, stated
from .chat import ON_RESPONSES, Json, reply_in, with_remarks
from .connection import Answered, connection_to
from .functions import DEFAULT_PROMPT, fill_prompt
from .responses_api import as_chat_response, as_responses_request

_ROUTE = re.compile(r"/*(?:/chat/completions|/responses)?/*$")
_DISPENSABLE = ("max_tokens", "temperature", "top_p", "frequency_penalty", "presence_penalty", "stop")
"""Reasoning models refuse these. The first they take under another name."""
_UNSUPPORTED = re.compile("unsupported|not support", re.IGNORECASE)


@dataclass
class _Learnt:
    refused: set[str] = field(default_factory=set)
    back_end: str | None = None


@dataclass(frozen=True)
class Endpoint:
    """Passes the seed, and holds a record's answer to the answer set with a JSON schema.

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
    request_timeout: float = field(default=60.0, repr=False)
    retries: int = field(default=2, repr=False)
    concurrency: int = field(default=8, repr=False)
    api: Literal["chat", "responses"] = "chat"
    """Where a call goes that was recorded on the Responses API."""
    headers: dict[str, str] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        try:
            address = urlsplit(self.base_url)
            is_valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ProviderError(
                f"The base_url {self.base_url!r} must start with http:// or https://, and a host."
            )
        if self.concurrency < 1 or self.retries < 0 or self.request_timeout <= 0:
            raise ProviderError("concurrency and request_timeout must be above 0, and retries at least 0.")

    @cached_property
    def _learnt(self) -> _Learnt:
        return _Learnt()

    @property
    def timeout(self) -> float:
        """The longest that one call can take with its retries and waits. A reply that trickles is cut off."""
        return (self.retries + 3) * self.request_timeout

    @property
    def destination(self) -> str:
        address = urlsplit(self.base_url)
        return f"{self.model} at {address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"

    @property
    def fingerprint(self) -> dict[str, Any]:
        keys = ("model", "revision", "temperature", "prompt", "structured", "max_tokens")
        learnt = {"system_fingerprint": self._learnt.back_end, "refused": sorted(self._learnt.refused)}
        return {"kind": "endpoint", **{key: getattr(self, key) for key in keys}} | {
            key: value for key, value in learnt.items() if value
        }

    def __call__(
        self, question: str, answer_set: Sequence[str], state: dict[str, Any], seed: int | None
    ) -> str:
        prompt = fill_prompt(self.prompt, question, answer_set, state)
        request: Json = {"temperature": 0}
        if seed is not None:
            request = {"temperature": self.temperature, "seed": seed}
        if self.structured:
            prompt += '\nReply as JSON: {"answer": "..."}'
            schema = {
                "type": "object",
                "properties": {"answer": {"type": "string", "enum": list(answer_set)}},
                "required": ["answer"],
                "additionalProperties": False,
            }
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            }
        if self.max_tokens:
            request["max_tokens"] = self.max_tokens
        reply = reply_in(self.chat(request | {"messages": [{"role": "user", "content": prompt}]}))
        self._learnt.back_end = reply.back_end
        return _answer_in((reply.text or "").strip(), answer_set)

    def uses_responses(self) -> bool:
        return self.api == "responses" or urlsplit(self.base_url).path.rstrip("/").endswith("/responses")

    def chat(self, request: Json) -> Json:
        request = request | {"model": self.model}
        to_responses = request.pop(ON_RESPONSES, False) and self.uses_responses()
        while True:
            refused = self._learnt.refused & request.keys()
            body = {key: value for key, value in request.items() if key not in refused}
            if "max_tokens" in refused:
                body["max_completion_tokens"] = request["max_tokens"]
            if to_responses:
                status, answer = self._post("responses", as_responses_request(body))
            else:
                status, answer = self._post("chat/completions", body)
            if status != 400 or not (name := _refused_in(answer, body)):
                break
            self._learnt.refused.add(name)
        if status != 200:
            error = mapping(answer).get("error") or answer
            said = as_text(mapping(error).get("message") or error or "")
            raise self._failure(stated("quoted", text=f"HTTP {status} {said}"))
        remarks = [stated("endpoint_refused_setting", name=name) for name in sorted(refused - {"max_tokens"})]
        return with_remarks(as_chat_response(answer) if to_responses else mapping(answer), remarks)

    def key(self) -> str:
        if self.api_key_env and not os.environ.get(self.api_key_env):
            raise ProviderError(stated("endpoint_key_not_set", variable=self.api_key_env))
        return os.environ[self.api_key_env].strip() if self.api_key_env else ""

    def _post(self, route: str, body: Json) -> Answered:
        address, headers = urlsplit(self.base_url), {"Content-Type": "application/json"}
        if key := self.key():
            # Azure's addresses name a version, and take the key in a header of their own.
            headers |= (
                {"api-key": key} if "api-version=" in address.query else {"Authorization": f"Bearer {key}"}
            )
        url = address._replace(path=f"{_ROUTE.sub('', address.path)}/{route}").geturl()
        try:
            return connection_to(self.base_url, self.concurrency).post(
                url, headers | self.headers, body, self.request_timeout, self.retries
            )
        except ProviderError as error:
            raise self._failure(error.args[0]) from None

    def _failure(self, cause: Statement) -> ProviderError:
        values = {name: self._without_key(value) for name, value in cause.values.items()}
        host = urlsplit(self.base_url).hostname
        return ProviderError(stated("endpoint_failed", host=host, cause=stated(cause.code, **values)))

    def _without_key(self, said: object) -> object:
        if not isinstance(said, str):
            return said
        for secret in filter(None, (self.key(), *self.headers.values())):
            said = said.replace(secret, "(the key)")
        return clip(said, 300).rstrip(".")


@dataclass(frozen=True)
class TypedEndpoint(Endpoint):
    """One that somebody entered on the page. Its key lives as long as their tab does."""

    typed_key: str = field(default="", repr=False, compare=False)

    def key(self) -> str:
        return self.typed_key.strip()


def _refused_in(answer: Any, sent: Json) -> str | None:
    error = mapping(mapping(answer).get("error"))
    said = f"{error.get('code')} {error.get('message')}"
    named = (name for name in _DISPENSABLE if error.get("param") == name or f"'{name}'" in said)
    return next((name for name in named if name in sent), None) if _UNSUPPORTED.search(said) else None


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
        raise ProviderError(stated("provider_left_answer_set", answer=repr(clip(text, 80))))
    return alike[0]
