"""The rules of who may use a server."""

import pytest

from explorer.errors import AccessError, ArgumentError
from explorer.server.access import Access, configured_access

TOKEN = "0123456789abcdef"
CLIENT = {"client_id": "a", "client_secret": "b", "server_metadata_url": "c"}
AUTH = {"redirect_uri": "d", "cookie_secret": "e"}


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.7", "audit.example", "notlocalhost", "", None])
def test_an_address_that_others_can_reach_needs_a_sign_in_or_a_demo(address):
    with pytest.raises(ArgumentError, match="EXPLORER_TOKEN"):
        Access().check_address(address)
    for access in (Access(token=TOKEN), Access(identity_providers=("default",)), Access(demo=True)):
        access.check_address(address)


@pytest.mark.parametrize("host", ["localhost:8501", "LOCALHOST", "127.0.0.1:9", "[::1]:8501", "a.localhost"])
def test_without_a_sign_in_this_machine_is_served(host):
    Access().check_request({"host": host, "origin": f"http://{host}"}, "::ffff:127.0.0.1")


@pytest.mark.parametrize(
    ("headers", "client"),
    [
        ({"host": "rebound.example:8501"}, "127.0.0.1"),
        ({"host": "localhost.example"}, "127.0.0.1"),
        ({"host": "127.0.0.1.example"}, "127.0.0.1"),
        ({"host": "[::1"}, "127.0.0.1"),
        ({}, "127.0.0.1"),
        ({"host": "localhost", "x-forwarded-for": "192.0.2.7"}, "127.0.0.1"),
        ({"host": "localhost", "forwarded": "for=192.0.2.7"}, "127.0.0.1"),
        ({"host": "localhost"}, "192.0.2.7"),
    ],
)
def test_another_name_a_proxy_or_another_machine_needs_a_sign_in(headers, client):
    with pytest.raises(AccessError, match="no sign-in"):
        Access().check_request(headers, client)
    Access(token=TOKEN).check_request(headers, client)


@pytest.mark.parametrize("origin", ["http://other.example", "http://localhost:3000", "null"])
@pytest.mark.parametrize("access", [Access(), Access(token=TOKEN), Access(demo=True)])
def test_no_server_answers_another_sites_page(access, origin):
    with pytest.raises(AccessError, match="another site"):
        access.check_request({"host": "localhost:8501", "origin": origin}, "127.0.0.1")


@pytest.mark.parametrize(
    ("environment", "auth", "said"),
    [
        ({"EXPLORER_TOKEN": "hunter2"}, {}, "shorter than 16"),
        ({"EXPLORER_TOKEN": ""}, {}, "shorter than 16"),
        ({"EXPLORER_TOKEN": TOKEN}, AUTH | CLIENT, "Keep one"),
        ({"EXPLORER_REVIEWERS": "@a.example"}, {}, "needs OpenID Connect"),
        ({"EXPLORER_REVIEWERS": "a.example"}, AUTH | CLIENT, "write a.example as"),
        ({}, CLIENT, "auth.redirect_uri, auth.cookie_secret"),
        ({}, AUTH | {"work": {"client_id": "a"}}, "auth.work.client_secret"),
        ({}, AUTH | {"at_work": CLIENT}, "without an underscore"),
    ],
)
def test_a_sign_in_that_is_half_configured_is_refused(environment, auth, said):
    with pytest.raises(ArgumentError, match=said) as refusal:
        configured_access(environment, auth, demo=False)
    assert "hunter2" not in str(refusal.value)


def test_identity_providers_are_found_by_name():
    assert configured_access({}, AUTH | CLIENT, False).identity_providers == ("default",)
    assert configured_access({}, AUTH | {"a": CLIENT, "b": CLIENT}, False).identity_providers == ("a", "b")


def test_only_verified_addresses_on_the_list_are_reviewers():
    access = configured_access({"EXPLORER_REVIEWERS": "Bo@b.example, @a.example"}, AUTH | CLIENT, False)
    assert (
        access.reviewer_of({"name": "Ada", "email": "ada@A.example", "xms_edov": True})
        == "Ada (ada@a.example)"
    )
    assert access.reviewer_of({"email": "bo@b.example", "email_verified": True}) == "bo@b.example"
    for claims in (
        {"email": "cy@b.example"},
        {"email": "ada@not-a.example"},
        {"email": "ada@a.example@b.example"},
        {"email": "ada@a.example", "email_verified": False},
        {"name": "ada@a.example"},
    ):
        with pytest.raises(AccessError, match="EXPLORER_REVIEWERS"):
            access.reviewer_of(claims)


def test_an_unverified_address_does_not_go_on_a_note():
    claims = {"name": "Ada", "email": "ada@a.example", "email_verified": False, "sub": "77"}
    assert Access().reviewer_of(claims) == "Ada (77)"


@pytest.mark.parametrize(
    "address",
    ["accounts.google.com", "login.microsoftonline.com/common/v2.0", "www.LinkedIn.com/oauth", "gitlab.com"],
)
def test_a_provider_that_knows_everybody_needs_a_list_of_reviewers(address):
    client = CLIENT | {"server_metadata_url": f"https://{address}/.well-known/openid-configuration"}
    for auth in (AUTH | client, AUTH | CLIENT | {"other": client}):
        with pytest.raises(ArgumentError, match=r"Anybody can open an account.*EXPLORER_REVIEWERS"):
            configured_access({}, auth, demo=False)
        assert configured_access({"EXPLORER_REVIEWERS": "@a.example"}, auth, demo=False).needs_sign_in
        assert configured_access({}, auth, demo=True).needs_sign_in


@pytest.mark.parametrize("address", ["login.microsoftonline.com/a.example/v2.0", "gitlab.com.a.example"])
def test_a_provider_of_ones_own_needs_no_list(address):
    client = CLIENT | {"server_metadata_url": f"https://{address}/.well-known/openid-configuration"}
    assert configured_access({}, AUTH | client, demo=False).needs_sign_in


@pytest.mark.parametrize(
    ("claims", "strict", "trusting"),
    [
        ({}, False, True),
        ({"email_verified": "true"}, True, True),
        ({"xms_edov": False}, False, False),
        ({"email_verified": True, "xms_edov": "0"}, False, False),
        ({"email_verified": "maybe"}, False, False),
    ],
)
def test_a_listed_address_counts_only_if_the_provider_vouches_for_it(claims, strict, trusting):
    def is_let_in(trust):
        try:
            Access(reviewers=("@a.example",), trusts_addresses=trust).reviewer_of(
                {"email": "b@a.example", **claims}
            )
        except AccessError:
            return False
        return True

    assert (is_let_in(False), is_let_in(True)) == (strict, trusting)


def test_the_default_provider_stays_beside_a_named_one():
    client = {"client_id": "a", "client_secret": "b", "server_metadata_url": "c"}
    auth = {"redirect_uri": "d", "cookie_secret": "e", **client, "corp": client}
    access = configured_access({"EXPLORER_TRUST_ADDRESSES": "1"}, auth, demo=False)
    assert (access.identity_providers, access.trusts_addresses) == (("default", "corp"), True)
