"""Servers that other machines can reach, and one that they should not."""

import os
import subprocess
import sys
import time

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from explorer.limits import LIMITS
from explorer.ui.shell import PAGES
from tests.browser.drafts import NO_DRAFT, has_no_draft, leave_a_draft, note_box
from tests.browser.driver import App
from tests.browser.identity_provider import identity_provider
from tests.builders.records import write_files
from tests.conftest import DEMOS, ROOT
from tests.server.process import free_port, serving
from tests.server.room import log_of
from tests.server.wire import Tab

TOKEN = "correct-horse-battery-staple"
LINK = {"case": "demo-refunds", "graph": "order-1061", "node": "refund", "view": "review"}
ADA = {"sub": "1", "email": "ada@audit.example", "email_verified": True}
BO = {"sub": "2", "email": "bo@audit.example", "email_verified": True}
DEEP_LINK = f"audit?{httpx.QueryParams(LINK)}"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    home, everywhere = tmp_path_factory.mktemp("team"), ("--server.address", "0.0.0.0")
    with serving(home, *everywhere, plain_streamlit=True, environment={"EXPLORER_TOKEN": TOKEN}) as server:
        yield server
    assert TOKEN not in server.log.read_text()


def client(server, **headers):
    return httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=90)


def signed_in(server, name):
    with client(server) as http:
        assert http.post("/", data={"name": name, "token": TOKEN}).status_code == 303
        return http.cookies


def socket_is_refused(server, **options):
    try:
        with connect(f"ws{server.url[4:]}/_stcore/stream", proxy=None, open_timeout=90, **options):
            return False
    except InvalidStatus as refusal:
        return refusal.response.status_code == 403


def add_note(app, text):
    note_box(app).fill(text)
    app.press("Add note")


@pytest.mark.parametrize(
    "command",
    [
        ["explorer", "serve", "--host", "0.0.0.0", "--port"],
        ["streamlit", "run", "app.py", "--server.address", "0.0.0.0", "--server.port"],
    ],
    ids=["serve", "streamlit run"],
)
def test_a_server_for_others_does_not_start_without_a_sign_in(command):
    words = [sys.executable, "-m", *command, str(free_port())]
    result = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, timeout=180)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "no sign-in is configured. Set EXPLORER_TOKEN" in result.stderr


def test_secrets_with_a_typing_mistake_do_not_turn_the_sign_in_off(home):
    write_files(home, {".streamlit/secrets.toml": '[auth]\nclient_secret = "hunter2'})
    words = [sys.executable, "-m", "explorer", "serve", "--demo"]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(words, cwd=home, env=variables, capture_output=True, text=True, timeout=180)
    assert result.returncode == 2 and "secrets cannot be read" in result.stderr
    assert "hunter2" not in result.stderr


def test_a_local_server_refuses_a_rebound_name_a_proxy_and_another_site(server):
    for headers in ({"Host": "rebound.example"}, {"X-Forwarded-For": "192.0.2.7"}):
        with client(server, **headers) as http:
            answer = http.get("/explore")
        assert answer.status_code == 403 and "EXPLORER_TOKEN" in answer.text
    assert socket_is_refused(server, additional_headers={"X-Forwarded-For": "192.0.2.7"})
    assert socket_is_refused(server, origin="http://127.0.0.1:1")
    assert not socket_is_refused(server, origin=server.url)


def test_without_the_token_nothing_but_the_health_check_answers(team):
    with Tab(team.url, signed_in(team, "Ada")) as tab, client(team) as stranger:
        tab.visit()
        download = tab.find("download_button", "example.jsonl").url
        assert tab.http.get(download).content == (DEMOS / "loan" / "monday.jsonl").read_bytes()
        for path in ("", *PAGES, download, "_stcore/metrics", "_stcore/host-config", f"?token={TOKEN}"):
            answer = stranger.get(path)
            assert answer.status_code == 401 and "Access token" in answer.text
        assert stranger.put(f"_stcore/upload_file/{tab.session}/a", content=b"x").status_code == 401
        assert stranger.get("_stcore/health").status_code == 200
    made_up = f"decision-explorer-{httpx.URL(team.url).port}={'0' * 48}"
    assert socket_is_refused(team) and socket_is_refused(team, additional_headers={"Cookie": made_up})


def test_a_deep_link_survives_signing_in_by_keyboard_and_notes_carry_the_name(visitor, team):
    app, name = visitor(team), 'Ada "><b>L</b>'
    app.page.goto(f"{team.url}/{DEEP_LINK}")
    expect(app.page.get_by_label("Your name")).to_be_focused()
    app.page.keyboard.type(name)
    app.page.keyboard.press("Tab")
    app.page.keyboard.type("wrong\n")
    expect(app.page.get_by_role("alert")).to_contain_text("not this server's access token")
    expect(app.page.get_by_label("Access token")).to_be_focused()
    with app.running():
        app.page.keyboard.type(f"{TOKEN}\n")
    app.sees(f"Signed in as {name}")
    assert app.parameters == LINK
    add_note(app, "Looks right")
    app.sees(f"by {name}")
    expect(app.page.get_by_role("textbox", name="Your name")).to_have_count(0)
    app.reload()
    app.sees("Looks right")
    with Tab(team.url, signed_in(team, "Bo")) as colleague:
        assert f"by {name}" in colleague.visit("audit", **LINK)
    app.page.get_by_role("link", name="Sign out").click()
    expect(app.page.get_by_label("Access token")).to_be_visible()


def test_signing_out_holds_for_a_tab_that_is_still_open(team):
    link = LINK | {"node": "risk"}
    with Tab(team.url, signed_in(team, "Ada")) as tab:
        assert "2decisions" in tab.upload("log.jsonl", log_of("shared", 1))
        tab.visit("audit", **link)
        tab.http.get("/sign-out")
        page = tab.press("Add note", Note="Too late")
        assert "sign-in has ended" in page and "order-1061" not in page
    with Tab(team.url, signed_in(team, "Bo")) as tab:
        assert "Too late" not in tab.visit("audit", **link)


def test_behind_a_proxy_the_cookie_is_secure_and_guessing_is_slowed(team):
    through = {"Host": "audit.example", "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
    with client(team, **through) as http:
        assert http.post("/", data={"name": " ", "token": TOKEN}).status_code == 400
        answer = http.post("/explore?case=a", data={"name": "Ada", "token": TOKEN})
        assert answer.headers["location"] == "?case=a"
        assert answer.headers["set-cookie"].endswith("HttpOnly; SameSite=Lax; Secure")
        tokens = ["wrong"] * LIMITS.wrong_tokens + [TOKEN]
        statuses = [http.post("/", data={"name": "Eve", "token": token}).status_code for token in tokens]
    assert statuses == [401] * LIMITS.wrong_tokens + [429]
    signed_in(team, "Bo")


def open_id_server(home, provider, *words, port=None):
    """It knows the provider twice: as the default, and as `corp`."""
    port = port or free_port()
    client = f"""client_id = "explorer"
        client_secret = "secret"
        server_metadata_url = "{provider.url}/.well-known/openid-configuration"
    """
    secrets = f"""[auth]
        redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
        cookie_secret = "{"s" * 40}"
        {client}
        [auth.corp]
        {client}
    """
    write_files(home, {".streamlit/secrets.toml": secrets})
    variables = {"EXPLORER_REVIEWERS": "@audit.example", "NO_PROXY": "127.0.0.1", "TMPDIR": str(home)}
    return serving(home, *words, port=port, environment=variables)


def sign_in(app, provider, claims, outcome="Signed in as", button="Sign in"):
    provider.claims = claims
    with app.running(), app.page.expect_event("load"):
        app.page.get_by_role("button", name=button, exact=True).click()
    app.sees(outcome)
    app.rendered()


def sign_out(app):
    # The page shows the sign-in before the browser has fetched the reply that ends its cookie.
    with app.page.expect_event("load"):
        app.page.get_by_role("button", name="Sign out").click()
    app.sees("Sign in to see")


def test_open_id_connect_guards_every_page_and_names_the_reviewer(visitor, home):
    with identity_provider() as provider, open_id_server(home, provider, "--host", "0.0.0.0") as server:
        with Tab(server.url) as stranger:
            for page in PAGES:
                text = stranger.visit(page, **LINK)
                assert "Sign in to see" in text and "Refund desk" not in text
            assert stranger.put("a", b"x").status_code == 403
            assert stranger.http.get("/media/a.jsonl").status_code == 403
        app = visitor(server)
        app.visit("audit", **LINK)
        sign_in(app, provider, ADA | {"email": "eve@else.example"}, "not a verified")
        sign_out(app)
        app.visit("audit", **LINK)
        sign_in(app, provider, ADA | {"name": "Ada"})
        add_note(app, "Looks right")
        app.sees("by Ada (ada@audit.example)")
        assert app.parameters == LINK
        app.go("Open")
        app.upload(DEMOS / "loan" / "monday.jsonl")
        app.sees("7decisions")
        sign_out(app)


def test_signing_out_ends_every_tab_even_after_somebody_else_signs_in(visitor, home):
    with identity_provider() as provider, open_id_server(home, provider) as server:
        first = visitor(server)
        second = App(first.page.context.new_page(), server)
        first.visit("audit", **LINK)
        sign_in(first, provider, {"email": "ada@audit.example"}, "does not say that it has verified")
        sign_out(first)
        for app in (first, second):
            app.visit("audit", **LINK)
        for app, button in ((first, "Sign in"), (second, "Sign in with corp")):
            sign_in(app, provider, ADA, button=button)
            app.visit("audit", **LINK)
        sign_out(first)
        sign_in(first, provider, BO, "Signed in as bo")
        add_note(second, "Too late")
        second.sees("sign-in has ended")
        second.visit("audit", **LINK)
        second.sees("Nobody has reviewed")
        has_no_draft(second)


def test_streamlits_cookie_lets_nobody_in_past_the_hours_a_sign_out_or_a_restart(visitor, home):
    port, now = free_port(), int(time.time())
    past_the_hours = {"iat": now - LIMITS.sign_in_hours * 3600 - 60}
    # Authlib lets a token pass for two minutes after this.
    expired = {"exp": now - 1}

    def is_shut_out(app):
        app.visit("audit", **LINK)
        app.sees("Your sign-in has ended")
        expect(note_box(app)).to_have_count(0)
        assert app.page.request.get(f"{app.server.url}/media/a.jsonl").status == 403

    with identity_provider() as provider:
        with open_id_server(home, provider, port=port) as server:
            app = visitor(server)
            app.visit("audit", **LINK)
            for times in (expired, past_the_hours):
                sign_in(app, provider, ADA | times, "Your sign-in has ended")
                is_shut_out(app)
            sign_in(app, provider, ADA | {"iat": now - (LIMITS.sign_in_hours - 1) * 3600})
            assert app.parameters == LINK
            cookies = app.page.context.cookies()
            sign_out(app)
            app.page.context.add_cookies(cookies)
            is_shut_out(app)
            sign_in(app, provider, ADA)
            note_box(app).fill("Half written")
        with open_id_server(home, provider, port=port):
            is_shut_out(app)
            sign_in(app, provider, ADA)
            expect(note_box(app)).to_have_value("Half written")
        with open_id_server(home, provider, port=port):
            is_shut_out(app)
            sign_in(app, provider, BO)
            has_no_draft(app)


def test_an_unsaved_note_outlasts_a_reload_and_not_a_sign_out(visitor, home):
    with identity_provider() as provider, open_id_server(home, provider) as server:
        app = visitor(server)
        app.visit("audit", **LINK)
        sign_in(app, provider, ADA)
        leave_a_draft(app)
        sign_out(app)
        app.page.wait_for_function(NO_DRAFT)
        app.visit("audit", **LINK)
        sign_in(app, provider, BO)
        has_no_draft(app)


def test_an_unsaved_note_goes_on_signing_out_of_a_server_with_a_token(visitor, team):
    app, link = visitor(team), LINK | {"node": "cover"}

    def enter(name):
        app.page.goto(f"{team.url}/audit?{httpx.QueryParams(link)}")
        app.page.get_by_label("Your name").fill(name)
        with app.running():
            app.page.get_by_label("Access token").fill(TOKEN)
            app.page.keyboard.press("Enter")

    enter("Ada")
    leave_a_draft(app)
    app.page.get_by_role("link", name="Sign out").click()
    expect(app.page.get_by_label("Access token")).to_be_visible()
    assert app.page.evaluate(NO_DRAFT)
    enter("Bo")
    has_no_draft(app)
