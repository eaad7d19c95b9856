"""Having a model judge the rules that are in plain words."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec

from explorer.drift.answerers import destination_of
from explorer.errors import ArgumentError, ProviderError
from explorer.evaluation.costs import in_dollars
from explorer.evaluation.prices import Prices
from explorer.limits import LIMITS
from explorer.model import Case, Progress, unwatched
from explorer.phrases import short_digest
from explorer.providers.caller import Caller
from explorer.providers.chat import Json, can_chat, provider_identity, reply_in
from explorer.providers.in_flight import Stopped
from explorer.rules.asking.answers import Answer, Answers, Judge
from explorer.rules.asking.prompt import PROMPT_VERSION, request_for, verdict_in
from explorer.rules.asking.subjects import subject_of
from explorer.rules.own_rules import Rules
from explorer.rules.rule_file import OwnRule
from explorer.statements import Statement, as_fact, from_fact, stated
from explorer.traces.calls.usage import used_in
from explorer.workspace.results import KeptResults
from explorer.workspace.reviews import SourceReview

_CHARACTERS_A_TOKEN, _TOKENS_A_REPLY = 4, 40
_FAILURES_IN_A_ROW = 20


class NamedJudge(NamedTuple):
    name: str
    provider: Any

    @property
    def described(self) -> Judge:
        model = str(getattr(self.provider, "model", self.name))
        revision = getattr(self.provider, "revision", None)
        return Judge(self.name, f"{model}@{revision}" if revision else model, PROMPT_VERSION)


def as_judge(given: Any) -> NamedJudge | None:
    if given is None:
        return None
    judge = (
        given if isinstance(given, NamedJudge) else NamedJudge(str(getattr(given, "model", "judge")), given)
    )
    if not can_chat(judge.provider):
        raise ArgumentError(
            f"{judge.name!r} cannot be a judge, since it cannot quote. Name an endpoint or a local model."
        )
    return judge


def _setting(source: SourceReview, rule: OwnRule) -> str:
    return f"answers {short_digest((source.case.columns, rule.id))}"


def with_kept_answers(rules: Rules, source: SourceReview) -> Rules:
    """Those that were given about this very version."""
    kept = (source.setting_of_version(_setting(source, rule)) for rule in rules.asking)
    return rules.answered(
        [msgspec.convert(json.loads(data), Answers, dec_hook=from_fact) for data in kept if data]
    )


def keep_answers(source: SourceReview, rule: OwnRule, answers: Answers) -> None:
    source.keep_setting(
        _setting(source, rule), json.dumps(msgspec.to_builtins(answers, enc_hook=as_fact)).encode()
    )


def estimate(case: Case, rules: Rules, rule: OwnRule, judge: NamedJudge, prices: Prices) -> Statement:
    """Where the text goes, and what it will cost."""
    subjects = (subject_of(case.graphs[graph], node) for graph, node in rules.asked_of(case, rule))
    requests = (
        request_for(rule.ask, subject, is_about_run=rule.is_about_runs) for subject in subjects if subject
    )
    sizes = [
        sum(len(message["content"]) for message in sent["messages"]) // _CHARACTERS_A_TOKEN
        for sent in requests
    ]
    about = {"rule": rule.id, "number": len(sizes), "tokens": sum(sizes)}
    if (destination := destination_of(judge.provider)) is None:
        return stated("judge_stays_here", **about)
    used = (used_in({"prompt_tokens": size, "completion_tokens": _TOKENS_A_REPLY}) for size in sizes)
    cost = prices.cost_of(judge.provider.model, None, [each for each in used if each])
    price = stated("judge_without_price") if cost is None else stated("judge_price", dollars=in_dollars(cost))
    return stated("judge_goes_to", destination=destination, price=price, **about)


class _Asker:
    def __init__(
        self, case: Case, rule: OwnRule, judge: NamedJudge, kept: KeptResults | None, stop: threading.Event
    ) -> None:
        self._case, self._rule, self._judge, self._kept, self._stop = case, rule, judge, kept, stop
        self._failures: list[Statement] = []
        self._hangs = Counter[int]()
        self.remarks: dict[Statement, None] = {}

    def answer(self, about: tuple[str, str | None]) -> Answer:
        if (subject := subject_of(self._case.graphs[about[0]], about[1])) is None:
            return Answer(*about, fault=stated("judge_without_context"))
        try:
            response = self._response(
                request_for(self._rule.ask, subject, is_about_run=self._rule.is_about_runs)
            )
            self.remarks |= dict.fromkeys(reply_in(response).remarks)
            return Answer(*about, *verdict_in(response, subject))
        except ProviderError as error:
            return Answer(*about, fault=stated("quoted", text=error))

    def _response(self, request: Json) -> Json:
        asked = json.dumps([provider_identity(self._judge.provider), request])
        key = f"judge:{hashlib.sha256(asked.encode()).hexdigest()}"
        if earlier := self._kept and self._kept.reply_to(key):
            return dict(earlier[0])
        if len(self._failures) >= _FAILURES_IN_A_ROW:
            raise ProviderError(self._failures[-1])
        provider = self._judge.provider
        try:
            with Caller(LIMITS.provider_seconds, self._stop, self._hangs) as caller:
                response: Json = caller.call(provider, lambda: provider.chat(request))
        except Stopped:
            raise ProviderError(stated("judge_not_asked")) from None
        except ProviderError as error:
            failure = stated("judge_failed", cause=error)
            if not _is_too_long(error):
                self._failures.append(failure)
            raise ProviderError(failure) from None
        self._failures.clear()
        if self._kept:
            self._kept.keep_reply(key, response)
        return response


def _is_too_long(error: ProviderError) -> bool:
    """That says nothing of the next prompt."""
    causes = (cause.code for cause in error.args if isinstance(cause, Statement))
    return any(code in ("prompt_cut", "local_prompt_too_long") for code in causes)


def ask(
    case: Case,
    rules: Rules,
    rule: OwnRule,
    judge: NamedJudge,
    *,
    source: SourceReview | None = None,
    most: int | None = None,
    progress: Progress = unwatched,
    stop: threading.Event | None = None,
) -> Answers:
    """With `most`, only so many are tried, spread over all. A `source` keeps the replies and answers."""
    asked: Sequence[tuple[str, str | None]] = rules.asked_of(case, rule)
    if most:
        asked = asked[:: max(len(asked) // most, 1)][:most]
    stop = stop or threading.Event()
    asker = _Asker(case, rule, judge, KeptResults(source) if source else None, stop)
    answers = []
    with ThreadPoolExecutor(getattr(judge.provider, "concurrency", 1)) as pool:
        try:
            for answer in pool.map(asker.answer, asked):
                answers.append(answer)
                progress(len(answers), len(asked))
        except BaseException:
            stop.set()
            raise
    given = Answers(rule.id, rule.ask, judge.described, tuple(answers), tuple(asker.remarks))
    if source and not most:
        keep_answers(source, rule, given)
    return given


def judged(
    case: Case,
    rules: Rules | None,
    judge: Any = None,
    source: SourceReview | None = None,
    announce: Callable[[str], None] = lambda words: None,
    progress: Progress = unwatched,
    prices: Prices | None = None,
) -> Rules | None:
    """The rules with the answers of that judge, or else with those that the source has kept."""
    named = as_judge(judge)
    if rules is None or not rules.asking or rules.answers:
        return rules
    if named is None:
        return with_kept_answers(rules, source) if source else rules
    answers = []
    for rule in rules.asking:
        announce(estimate(case, rules, rule, named, prices or Prices()))
        answers.append(ask(case, rules, rule, named, source=source, progress=progress))
    return rules.answered(answers)
