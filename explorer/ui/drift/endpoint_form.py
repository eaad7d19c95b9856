"""An endpoint that somebody enters on the page of their own server. Its key lives in that tab's memory."""

from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import streamlit as st

from explorer.errors import ProviderError
from explorer.inputs.values import objects
from explorer.phrases import clip
from explorer.providers.endpoint import TypedEndpoint
from explorer.server.site import current_site
from explorer.ui.widgets import markup

_KEY = "endpoint-key"


def is_offered() -> bool:
    return not current_site().access.shared


def show(likely_model: str) -> TypedEndpoint | None:
    """None until it is filled in. With no model given, it is asked for the likely one."""

    def take_key() -> None:
        st.session_state[_KEY] = st.session_state["typed-key"], None
        st.session_state["typed-key"] = ""

    with markup.row("bottom"):
        address = st.text_input(
            "Endpoint",
            placeholder="http://localhost:8080/v1",
            key="set-endpoint",
            persist_state="session",
            help="A server with the API of OpenAI or Anthropic. A call goes to the one that it was made on.",
        ).strip()
        model = st.text_input(
            "Model",
            placeholder=clip(likely_model, 60),
            key="set-model",
            persist_state="session",
            help="Under the name in the file, its answers are re-executed. Any other is a stand-in.",
        ).strip()
        key = _key_for(address)
        st.text_input(
            "Key, if it needs one",
            type="password",
            key="typed-key",
            on_change=take_key,
            autocomplete="off",
            placeholder="Held until you close this tab" if key else "Never stored",
        )
        test = st.button("Test the connection", disabled=not address)
    with st.container():
        try:
            endpoint = _endpoint(address, model or likely_model, key) if address else None
            if test and endpoint:
                with st.spinner("Asking it to say OK"):
                    _test(endpoint)
        except ProviderError as error:
            markup.error(f"{str(error).rstrip('.')}.")
            return None
    return endpoint


def _key_for(address: str) -> str:
    """A key goes only to the server for which it was entered."""
    key, entered_for = st.session_state.get(_KEY, ("", None))
    server = address.split("/")[:3]
    if address and entered_for is None:
        st.session_state[_KEY] = key, (entered_for := server)
    return str(key) if entered_for in (None, server) else ""


def _endpoint(address: str, model: str, key: str) -> TypedEndpoint:
    if not model:
        raise ProviderError("The file names no model. Enter the one to ask")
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
