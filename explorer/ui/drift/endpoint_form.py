"""An endpoint that somebody enters on the page of their own server.

It belongs to the case that it was entered for, and its key lives in that tab's memory.
"""

from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, urlsplit

import streamlit as st

from explorer.errors import ProviderError
from explorer.inputs.values import objects
from explorer.phrases import clip
from explorer.providers.endpoint import TypedEndpoint
from explorer.server.open_case import OpenCase
from explorer.server.site import current_site
from explorer.ui.widgets import markup

_KEPT = {"set-endpoint": "endpoint", "set-model": "model"}
"""The fields that are kept with a result, by their names there."""


def is_offered() -> bool:
    return not current_site().access.shared


def _field(opened: OpenCase, name: str) -> str:
    return f"typed-{name}-{opened.id}"


def as_kept(opened: OpenCase) -> dict[str, Any]:
    return {kept: st.session_state.get(_field(opened, name), "") for kept, name in _KEPT.items()}


def as_fields(opened: OpenCase, form: dict[str, Any]) -> dict[str, Any]:
    """A kept result's fields, with its endpoint as this case's."""
    own = {_field(opened, name): form.get(kept, "") for kept, name in _KEPT.items()}
    return own | {key: value for key, value in form.items() if key not in _KEPT}


def show(opened: OpenCase, missing: str | None, registered: str | None) -> TypedEndpoint | None:
    """None until it is filled in. With no model given, it is asked for the one that is `missing`.

    It takes the place of a `registered` one only while that name stands in the field.
    """
    model_field = _field(opened, "model")
    key_field = _field(opened, "key")
    held_key = _field(opened, "held-key")

    def suggest_model() -> None:
        if not st.session_state[_field(opened, "endpoint")].strip():
            return
        if registered and not missing and not st.session_state.get(model_field):
            st.session_state[model_field] = registered

    def take_key() -> None:
        st.session_state[held_key] = st.session_state[key_field], None
        st.session_state[key_field] = ""

    with markup.row("bottom"):
        address = st.text_input(
            "Endpoint",
            placeholder="http://localhost:8080/v1",
            key=_field(opened, "endpoint"),
            on_change=suggest_model,
            persist_state="session",
            help="A server with the API of OpenAI or Anthropic. A call goes to the one that it was made on.",
        ).strip()
        model = st.text_input(
            "Model",
            placeholder=clip(missing or "", 60),
            key=model_field,
            persist_state="session",
            help="Under the name in the file, its answers are re-executed. Any other is a stand-in.",
        ).strip()
        key = _key_for(held_key, address)
        st.text_input(
            "Key, if it needs one",
            type="password",
            key=key_field,
            on_change=take_key,
            autocomplete="off",
            placeholder="Held until you close this tab" if key else "Never stored",
        )
        test = st.button("Test the connection", disabled=not address)
    with st.container():
        try:
            endpoint = _endpoint(address, model or missing, key) if address else None
            if test and endpoint:
                with st.spinner("Asking it to say OK"):
                    _test(endpoint)
        except ProviderError as error:
            markup.error(f"{str(error).rstrip('.')}.")
            return None
    return endpoint


def _key_for(held_key: str, address: str) -> str:
    """A key goes only to the server for which it was entered."""
    key, entered_for = st.session_state.get(held_key, ("", None))
    server = address.split("/")[:3]
    if address and entered_for is None:
        st.session_state[held_key] = key, (entered_for := server)
    return str(key) if entered_for in (None, server) else ""


def _endpoint(address: str, model: str | None, key: str) -> TypedEndpoint:
    if not model:
        raise ProviderError("Enter the model to ask at this endpoint")
    endpoint, parts = TypedEndpoint(model, address, typed_key=key), urlsplit(address)
    # The address is kept with each result.
    if "@" in parts.netloc or parse_qs(parts.query).keys() - {"api-version"}:
        raise ProviderError(
            "Put the key in its own field. The address takes no password, and only api-version after ?"
        )
    return endpoint


def _test(endpoint: TypedEndpoint) -> None:
    quick = replace(endpoint, retries=0, request_timeout=20)
    response = quick.chat({"messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 16})
    if not objects(response.get("choices")):
        raise ProviderError("It answers, but not as a model does. Check that the address ends in /v1")
    markup.success(f"{endpoint.destination} answers. Nothing from the file was sent.")
