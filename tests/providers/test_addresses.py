"""Which way a prompt takes, and what of an address is never shown or kept."""

from urllib.parse import unquote

import pytest

from explorer import Endpoint
from explorer.errors import ProviderError
from explorer.providers.addresses import proxy_for
from explorer.providers.chat import provider_identity, reply_in
from explorer.providers.connection import Connection
from tests.builders.credentials import credentials
from tests.builders.model_apis import on_chat
from tests.builders.servers import model_server, reply
from tests.builders.traces import written


@pytest.fixture
def proxy(monkeypatch):
    with model_server(reply("a")) as mock:
        mock.address = mock.url.removesuffix("/v1")
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, mock.address.replace("//", "//me:hunter22@"))
        monkeypatch.setenv("no_proxy", "inside.example")
        yield mock


def test_a_prompt_for_loopback_passes_no_proxy(server, proxy):
    server.script = [reply("b")]
    endpoint = Endpoint("m", server.url)
    assert (endpoint("q", ["a", "b"], {}, None), proxy.requests) == ("b", [])
    assert "proxy" not in endpoint.destination


@pytest.mark.parametrize(
    "host",
    [
        "localhost",
        "LOCALHOST.",
        "a.localhost",
        "127.0.0.2",
        "127.1",
        "[::1]",
        "[::ffff:127.0.0.1]",
        "0.0.0.0",
    ],
)
def test_every_spelling_of_loopback_is_without_a_proxy(proxy, host):
    assert proxy_for(f"http://{host}:8080/v1") is None


def test_any_other_proxy_is_named_without_its_password(proxy):
    named = Endpoint("m", "https://models.example/v1").destination
    assert named == f"m at https://models.example/v1 through the proxy {proxy.address}"
    assert "proxy" not in Endpoint("m", "https://inside.example/v1").destination


def test_a_connection_takes_the_proxy_that_it_is_given(server, proxy):
    Connection(1, proxy.address).post(server.url, {}, {}, 5, 0)
    assert ([sent.path for sent in proxy.requests], server.requests) == ([server.url], [])
    with pytest.raises(ProviderError, match="NO_PROXY"):
        Connection(1, proxy.address.replace("http", "gopher"))


@pytest.mark.parametrize(
    "address",
    [
        "http://HOST/v1?key=hunter22",
        "http://HOST/v1?api-version=1&x=hunter22%2F%2B",
        "http://me:hunter22@HOST/v1",
        "http://HOST/sk-hunter22/v1",
    ],
)
def test_a_key_in_the_address_stays_out_of_a_result_when_the_server_repeats_it(
    run, server, tmp_path, address
):
    def repeats(request):
        headers, _, path = server.requests[-1]
        return 401, {"error": f"No access to {path} ({unquote(path)}) with {headers['Authorization']}"}, 0

    server.script = [repeats]
    provider = f"m=endpoint:m@{address.replace('HOST', f'127.0.0.1:{server.server_port}')}"
    done = run("replay", written(tmp_path / "trace.json", on_chat()), "--provider", provider, "--json")
    assert "No access" in done.out
    assert "hunter22" not in done.out + done.err
    assert "Basic bW" not in done.out


def test_a_kept_reply_is_keyed_on_the_deployment_and_the_api_and_on_no_credential():
    def identity(query="", **settings):
        return provider_identity(Endpoint("m", f"http://127.0.0.1:1/v1{query}", **settings))

    others = [
        identity(),
        identity(api="messages"),
        identity("/chat/completions"),
        identity("?api-version=2"),
        identity(headers={"azureml-model-deployment": "blue"}),
        identity(headers={"azureml-model-deployment": "green"}),
    ]
    assert len(set(others)) == len(others)
    assert identity("?key=one", headers={"Authorization": "Bearer one", "X-Api-Key": "one"}) == identity()


def test_credentials_are_masked_for_another_host_and_the_result_says_so(server, proxy):
    key = credentials()[0][0]
    request = {"messages": [{"role": "user", "content": f"Log in with {key}"}]}
    proxy.script = [reply(None, ("log_in", {"token": "[masked github pat 1]"}))]
    answer = reply_in(Endpoint("m", "http://models.example/v1").chat(request))
    assert proxy.requests[0].body["messages"][0]["content"] == "Log in with [masked github pat 1]"
    assert key in repr(answer.calls) and "were masked before" in answer.remarks[0]

    proxy.script, server.script = [reply("a")], [reply("a")]
    far, near = Endpoint("m", "http://models.example/v1"), Endpoint("m", server.url)
    assert far("q", ["a"], {"token": key}, None) == near("q", ["a"], {"token": key}, None) == "a"
    assert key not in repr(proxy.requests) and key in repr(server.requests)
    assert ("were masked before" in far.remarks[0], near.remarks) == (True, [])
