"""How long a sign-in lasts, on a clock that the tests move."""

import pytest

from explorer.limits import LIMITS
from explorer.server.sign_ins import SignIns

HOURS = LIMITS.sign_in_hours * 3600
START = 1_800_000_000


class Clock:
    now = START

    def __call__(self):
        return self.now


def answer(issued_at=START, lasts=300, nonce="n"):
    return {
        "iss": "https://a.example",
        "sub": "1",
        "iat": issued_at,
        "exp": issued_at + lasts,
        "nonce": nonce,
    }


def test_a_sign_in_expires_and_their_number_is_bounded():
    clock = Clock()
    sign_ins = SignIns(clock)
    for number in range(LIMITS.browsers_remembered + 1):
        sign_ins.begin(str(number), "Ada")
    clock.now += HOURS - 1
    assert (sign_ins.name_of("0"), sign_ins.name_of("1")) == (None, "Ada")
    clock.now += 1
    assert sign_ins.name_of("1") is None


@pytest.mark.parametrize("lasts", [300, 30 * 24 * 3600])
def test_the_hours_count_from_the_providers_answer_and_no_reload_renews_them(lasts):
    clock = Clock()
    sign_ins = SignIns(clock)
    clock.now += 200
    signed_in = []
    for now in (START + 200, START + 3600, START + HOURS - 1, START + HOURS, START + 2 * HOURS):
        clock.now = now
        sign_ins.begin_with_answer("browser", "Ada", answer(lasts=lasts))
        signed_in.append(sign_ins.name_of("browser") == "Ada")
    assert signed_in == [True, True, True, False, False]
    assert sign_ins.begin_with_answer("browser", "Ada", answer(clock.now))


def test_an_answer_begins_one_sign_in():
    sign_ins = SignIns(Clock())
    assert sign_ins.begin_with_answer("browser", "Ada", answer())
    sign_ins.end("browser")
    assert not sign_ins.begin_with_answer("browser", "Ada", answer())
    assert not sign_ins.begin_with_answer("other", "Ada", answer())
    assert sign_ins.begin_with_answer("browser", "Ada", answer(nonce="next"))


@pytest.mark.parametrize("claims", [answer(lasts=0), answer() | {"iat": None}, answer() | {"exp": "soon"}])
def test_an_answer_that_has_expired_or_has_no_times_begins_none(claims):
    assert not SignIns(Clock()).begin_with_answer("browser", "Ada", claims)


def test_an_answer_from_before_a_restart_begins_none_but_a_slow_providers_does():
    sign_ins = SignIns(Clock())
    assert not sign_ins.begin_with_answer("browser", "Ada", answer(START - 60))
    sign_ins.links.put("browser", ("open", {}))
    assert not sign_ins.begin_with_answer("browser", "Ada", answer(START - 60))
    assert sign_ins.begin_with_answer("browser", "Ada", answer(START - 60, nonce="asked for"))
