"""A provider that asks a server: llama.cpp, vLLM, Ollama, Azure, OpenAI, Anthropic or another service."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any, Literal
from urllib.parse import urlsplit

from explorer.errors import ProviderError
from explorer.inputs.values import first, mapping, objects
from explorer.masking.masker import Masker
from explorer.phrases import clip
from explorer.statements import Statement, stated
from . import chat_api, messages_api, prompt_size, responses_api
from .addresses import is_loopback, options_of, proxy_for, server_of, shown_address, without_secrets
from .chat import API, Json, reply_in, settings_in, with_remarks
from .connection import WORTH_RETRYING, Answered, connection_to
from .functions import DEFAULT_PROMPT, fill_prompt
from .model_names import same_model
from .server_errors import message_in, refused_in

_APIS = {"chat": chat_api, "responses": responses_api, "messages": messages_api}
_ROUTE = re.compile(r"/*(?:/(chat)/completions|/(responses)|/(messages))?/*$")
_NO_SUCH_ROUTE = (404, 405, 501)
_OLLAMA_PORT = 11434


@dataclass
class _Learnt:
    refused: set[tuple[str, str, str]] = field(default_factory=set)
    """Each as a route, a setting and its value."""
    lacks: set[str] = field(default_factory=set)
    has: set[str] = field(default_factory=set)
    """These two are of APIs."""
    read_whole: set[str] = field(default_factory=set)
    """Digests of the prompts that it was seen to read to their beginning."""
    back_end: str | None = None
    other_model: str | None = None
    unsent: set[str] = field(default_factory=set)
    lacking: set[str] = field(default_factory=set)
    masking: Statement | None = None
    """These five are of its answers to records."""


class _Rejected(ProviderError):
    """The server turned the request down, and not for being busy."""


class _NoSuchRoute(_Rejected):
    pass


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
    api: Literal["recorded", "chat", "responses", "messages"] = "recorded"
    """By default a call goes to the API on which it was recorded, or to Chat Completions if there is none."""
    headers: dict[str, str] = field(default_factory=dict, repr=False, hash=False)

    may_ignore_seed = True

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
        proxy = proxy_for(self.base_url)
        through = f" through the proxy {server_of(proxy)}" if proxy else ""
        return f"{self.model} at {shown_address(self.base_url)}{through}"

    @property
    def identity(self) -> str:
        """All that chooses who answers and in which form, and no credential."""
        options = options_of(self.base_url, self.headers)
        return json.dumps([self.model, self.revision, shown_address(self.base_url), self._api, options])

    @property
    def fingerprint(self) -> dict[str, Any]:
        keys = ("model", "revision", "temperature", "prompt", "structured", "max_tokens")
        refused = sorted({name for _, name, _ in list(self._learnt.refused)})
        learnt = {"system_fingerprint": self._learnt.back_end, "refused": refused}
        return {"kind": "endpoint", **{key: getattr(self, key) for key in keys}} | {
            key: value for key, value in learnt.items() if value
        }

    @property
    def lacking(self) -> list[str]:
        """The settings without which it answered records, if they bear on an answer."""
        return sorted(self._learnt.lacking)

    @property
    def remarks(self) -> list[Statement]:
        """How its answers to records came about otherwise than they were asked for."""
        remarks = [stated("endpoint_left_out_setting", name=name) for name in sorted(self._learnt.unsent)]
        if other := self._learnt.other_model:
            remarks.append(stated("reply_from_other_model", asked=self.model, answered=clip(other, 80)))
        return [*remarks, *filter(None, [self._learnt.masking])]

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
        masking = (remark for remark in reply.remarks if remark.code == "prompt_masked")
        self._learnt.masking = next(masking, self._learnt.masking)
        self._learnt.other_model = None if same_model(reply.model or self.model, self.model) else reply.model
        self._learnt.unsent.update(reply.unsent)
        if "temperature" in reply.unsent and request["temperature"] != 1:
            self._learnt.lacking.add("temperature")
        return _answer_in((reply.text or "").strip(), answer_set)

    @property
    def _api(self) -> str:
        """An address that ends in an API's route chooses that API."""
        route = _ROUTE.search(urlsplit(self.base_url).path)
        return route[route.lastindex] if route and route.lastindex and self.api == "recorded" else self.api

    def api_for(self, recorded_on: str) -> str:
        if self._api == "recorded":
            return "chat" if recorded_on in self._learnt.lacks else recorded_on
        return self._api if self._api in ("messages", recorded_on) else "chat"

    def chat(self, request: Json) -> Json:
        host = urlsplit(self.base_url).hostname or ""
        masker = Masker("none" if is_loopback(host) else "secrets")
        masker.learn(json.dumps(request, ensure_ascii=False, default=str))
        request = masker.data(request) | {"model": self.model}
        masking = [stated("prompt_masked", host=host)] if masker.counts() else []
        response, unsent = self._ask(request)
        limit = first(request, "max_completion_tokens", "max_tokens")
        if limit and mapping(response.get("usage")).get("completion_tokens") == limit:
            # vLLM gives `tool_calls` as the reason whenever it could parse a call.
            for choice in objects(response.get("choices")):
                choice["finish_reason"] = "length"
        remarks = [*masking, *self._check_prompt(request, response)]
        # A call that passes a mask on is the call that would have passed the credential on.
        return with_remarks(masker.unmasked(response) if masking else response, remarks, unsent)

    def _ask(self, request: Json) -> tuple[Json, set[str]]:
        """Servers turn down an API that they lack in many ways. Chat Completions is the one that all have."""
        api = self.api_for(request.get(API, "chat"))
        try:
            answered = self._exchange(_APIS[api], request)
        except _Rejected as rejection:
            if api == "chat" or self._api != "recorded" or api in self._learnt.has:
                raise
            if isinstance(rejection, _NoSuchRoute):
                answered = self._exchange(chat_api, request)
                # Only now is it known that the route was lacking, and not the model.
                self._learnt.lacks.add(api)
                return answered
            with suppress(ProviderError):
                return self._exchange(chat_api, request)
            raise
        self._learnt.has.add(api)
        return answered

    def _exchange(self, api: ModuleType, request: Json) -> tuple[Json, set[str]]:
        """The response, and the settings that did not reach the model. What it refuses is left out."""
        signed: set[str] = set()
        while True:
            sent, unsent = self._taken_by(api, request)
            answer = self._post(api, api.as_request(sent))
            if answer.status not in (400, 422):
                break
            if refused := refused_in(answer.body, api.fields_for(sent)):
                self._learnt.refused.update(_refusal(api, name, sent) for name in refused)
            elif chat_api.THOUGHT_SIGNATURE in message_in(answer.body) and not signed:
                request = request | {"messages": chat_api.with_placeholder_signatures(request["messages"])}
                signed.add(chat_api.THOUGHT_SIGNATURE)
            else:
                break
        body = mapping(answer.body)
        if answer.status != 200 or body.get("error") or (api is not chat_api and "choices" in body):
            cause = stated("quoted", text=f"HTTP {answer.status} {message_in(answer.body)}")
            raise self._failure(cause, _kind_of_failure(answer))
        if api is chat_api and self._is_anthropic(answer):
            unsent |= chat_api.IGNORED_BY_ANTHROPIC & sent.keys()
        return api.as_chat_response(body), unsent | signed

    def _taken_by(self, api: ModuleType, request: Json) -> tuple[Json, set[str]]:
        """The request without the settings that the API lacks or the server has refused, and their names."""
        sent = dict(request)
        if (
            api is chat_api
            and "max_tokens" in sent
            and _refusal(api, "max_tokens", sent) in self._learnt.refused
        ):
            # OpenAI's reasoning models take it under another name.
            sent["max_completion_tokens"] = sent.pop("max_tokens")
        fields = api.fields_for(sent)
        unsent = {
            name
            for name in settings_in(sent)
            if name not in fields or _refusal(api, name, sent) in self._learnt.refused
        }
        return {key: value for key, value in sent.items() if key not in unsent}, unsent

    def _is_anthropic(self, answer: Answered) -> bool:
        has_its_headers = any(name.startswith("anthropic-") for name in answer.header_names)
        return has_its_headers or urlsplit(self.base_url).hostname == "api.anthropic.com"

    def _check_prompt(self, request: Json, response: Json) -> list[Statement]:
        """Raises if the server cut the prompt, and remarks on a long one of which that cannot be told."""
        fewest = prompt_size.fewest_tokens(request["messages"])
        counted = prompt_size.counted_tokens(response)
        if counted is None:
            return [stated("prompt_not_counted")] if fewest > prompt_size.USUAL_CONTEXT else []
        if fewest - counted > prompt_size.TOO_SHORT_TO_CUT:
            raise ProviderError(stated("prompt_cut", counted=counted))
        is_ollama = prompt_size.is_from_ollama(response) or urlsplit(self.base_url).port == _OLLAMA_PORT
        if not is_ollama or max(fewest, counted) < prompt_size.TOO_SHORT_TO_CUT:
            return []
        digest = hashlib.sha256(json.dumps([request["messages"], request.get("tools"), counted]).encode())
        if digest.hexdigest() not in self._learnt.read_whole:
            longer = {key: value for key, value in request.items() if key != "max_completion_tokens"}
            longer |= {"messages": prompt_size.lengthened(request["messages"]), "max_tokens": 1}
            again, _ = self._exchange(_APIS[response.get(API, "chat")], longer)
            if (prompt_size.counted_tokens(again) or 0) <= counted:
                raise ProviderError(stated("prompt_cut", counted=counted))
            self._learnt.read_whole.add(digest.hexdigest())
        return []

    def key(self) -> str:
        if self.api_key_env and not os.environ.get(self.api_key_env):
            raise ProviderError(stated("endpoint_key_not_set", variable=self.api_key_env))
        return os.environ[self.api_key_env].strip() if self.api_key_env else ""

    def _post(self, api: ModuleType, body: Json) -> Answered:
        address = urlsplit(self.base_url)
        headers = {"Content-Type": "application/json"}
        if key := self.key():
            # Azure's addresses name a version, and take the key in a header of their own.
            headers |= (
                {"api-key": key} if "api-version=" in address.query else {"Authorization": f"Bearer {key}"}
            )
        if api is messages_api:
            # Anthropic reads the key here. Other servers of its API read only the header above.
            headers |= {"anthropic-version": messages_api.VERSION} | ({"x-api-key": key} if key else {})
        url = address._replace(path=f"{_ROUTE.sub('', address.path)}/{api.ROUTE}").geturl()
        try:
            connection = connection_to(self.base_url, self.concurrency, proxy_for(self.base_url))
            return connection.post(url, headers | self.headers, body, self.request_timeout, self.retries)
        except ProviderError as error:
            cause = error.args[0]
            kind = _Rejected if cause.code == "endpoint_not_connected" else ProviderError
            raise self._failure(cause, kind) from None

    def _failure(self, cause: Statement, kind: type[ProviderError]) -> ProviderError:
        values = {name: self._without_key(value) for name, value in cause.values.items()}
        host = urlsplit(self.base_url).hostname
        return kind(stated("endpoint_failed", host=host, cause=stated(cause.code, **values)))

    def _without_key(self, said: object) -> object:
        if not isinstance(said, str):
            return said
        return clip(without_secrets(said, self.base_url, self.headers, self.key()), 300).rstrip(".")


@dataclass(frozen=True)
class TypedEndpoint(Endpoint):
    """One that somebody entered on the page. Its key lives as long as their tab does."""

    typed_key: str = field(default="", repr=False, compare=False)

    def key(self) -> str:
        return self.typed_key.strip()


def _refusal(api: ModuleType, name: str, request: Json) -> tuple[str, str, str]:
    """A server that refuses one temperature may take another. Seeds and limits are refused as such."""
    is_any_value = name in ("seed", "max_tokens", "max_completion_tokens")
    return api.ROUTE, name, "" if is_any_value else json.dumps(request[name], sort_keys=True)


def _kind_of_failure(answer: Answered) -> type[ProviderError]:
    if answer.status == 200:
        # LM Studio has no other status for an unknown route, and some servers have one route for all.
        is_unknown = "choices" in mapping(answer.body) or message_in(answer.body).startswith(
            "Unexpected endpoint"
        )
        return _NoSuchRoute if is_unknown else ProviderError
    if answer.status in _NO_SUCH_ROUTE:
        return _NoSuchRoute
    return ProviderError if answer.status in WORTH_RETRYING or answer.status > 501 else _Rejected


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
