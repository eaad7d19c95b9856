"""Whether a command ran tests, and their result as its output gives it. A pipe may hide the exit code."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from explorer.traces.bash import Command
from .programs import only_looks

_RUNNER = re.compile(
    r"(?:pytest|py\.test|nosetests|tox|nox|jest|vitest|mocha|ava|karma|rspec|phpunit|pest|ctest|bats|prove"
    r"|gotestsum|ginkgo|cucumber|behave)\b"
    r"|python (?:-\S+ )*(?:-m (?:pytest|unittest|nose2?|tox|doctest)\b|\S*manage\.py test|\S*runtests\.py)"
    r"|(?:python|node|ruby|bash|sh) (?:-\S+ )*(?:\S*[/_.-])?tests?[_.-]\S*"
    r"|(?:go|cargo|dotnet|mix|swift|deno|zig build|playwright|flutter|dart|bazel|sbt|stack|lein|rails|ng"
    r"|forge|php artisan|meson) (?:[-+]\S+ )*(?:test|nextest)\b"
    r"|(?:npm|yarn|pnpm|bun|make|mise|just|task|rake|composer|turbo|nx|hatch|mvnw?|gradlew?|xcodebuild)"
    r" (?:\S+ ){0,6}?(?:\S*:)?(?:test|spec|t$)"
    r"|(?:mvnw?|gradlew?) (?:\S+ ){0,6}?(?:verify|check)\b|node (?:\S+ )*--test\b|cypress run"
    r"|(?:run[_-]?)?tests?\.sh\b"
)
_SHOWS_OTHERS_RUNS = ("gh", "git", "curl", "glab", "kubectl")
_N = r"[1-9]\d*"
_FAILED = re.compile(
    rf"""
    ^[\s=]*(?:\d+\ \w+,\ )*{_N}\ (?:failed|errors?)(?:,\ \d+\ \w+)*\ in\ [\d.]+\ ?s    # pytest
    | ^(?:FAILED|ERROR)\ \S+(?:::|\.py\b) | ^\S+::\S+\ FAILED\b | ^=+\ (?:FAILURES|ERRORS)\ =+
    | ^FAILED\ \((?:failures|errors)= | ^(?:FAIL|ERROR):\ \w+\ \(                      # unittest
    | ^(?:\[[\w:-]+\]\ )?\s*(?:---\ FAIL:|FAIL(?:$|\s+\S+\s+(?:[\d.]+s|\[\w+\ failed\]))) # go
    | ^DONE\ \d+\ tests?,.*\b{_N}\ (?:failures?|errors?) | ^panic:\ test\ timed\ out
    | ^test\ result:\ FAILED | ^test\ \S+\ \.\.\.\ FAILED | ^error:\ test\ (?:run\ )?failed  # cargo
    | \d\ tests?\ run:.*\b{_N}\ failed
    | ^\s*(?:Tests?:?|Test\ (?:Suites|Files):?)\s+(?:\d+\ \w+[,\ |]+)*{_N}\ failed     # jest, vitest
    | ^\s*FAIL\s+\S+\.[cm]?[jt]sx?\b | ^\s*{_N}\ (?:failing|failed|fail)$               # mocha, playwright
    | ^(?:\#|ℹ)\ fail\ {_N} | ^\s*not\ ok\ \d(?!.*\#\ (?i:todo|skip)) | ^Result:\ FAIL  # node, TAP
    | ^(?:\d+\ \w+,\ )+{_N}\ (?:failures?|errors?)\b                                   # rspec, minitest, mix
    | ^(?:FAILURES|ERRORS)!$ | Tests\ run:\ \d+,.*(?:Failures|Errors):\ {_N}           # phpunit, maven
    | \d\ tests?\ completed,\ {_N}\ failed | There\ were\ failing\ tests               # gradle
    | ^\s*Failed!\s+-\s+Failed: | ^Test\ summary:.*failed:\ {_N}                       # dotnet
    | \b{_N}\ tests?\ failed\ out\ of | ^\[\s+FAILED\s+\]                              # ctest, googletest
    | Executed\ \d+\ tests?,\ with\ .*?\b{_N}\ failures? | \*\*\ TEST\ FAILED          # XCTest
    | ^FAILED\ \|\ \d+\ passed | Some\ tests\ failed\.                                 # deno, dart
    """,
    re.MULTILINE | re.VERBOSE,
)
_PASSED = re.compile(
    rf"""
    ^[\s=]*{_N}\ passed(?:,\ \d+\ \w+(?:\ \w+)?)*\ in\ [\d.]+\ ?s | ^Ran\ {_N}\ tests?\ in\ .*\s+OK\b
    | ^(?:\[[\w:-]+\]\ )?(?:ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*no\ tests\ to\ run)|\s*---\ PASS:)
    | ^DONE\ {_N}\ tests?\b | ^test\ result:\ ok\.\ {_N} | \d\ tests?\ run:\ {_N}\ passed
    | ^\s*Tests?:?\s+(?:\d+\ \w+[,\ |]+)*{_N}\ passed | ^\s*{_N}\ (?:passing|passed|pass)(?:$|\ \()
    | ^(?:\#|ℹ)\ pass\ {_N} | ^Result:\ PASS | ^(?:\d+\ \w+,\ )*{_N}\ \w+,\ 0\ failures | ^OK\ \({_N}\ tests?
    | Tests\ run:\ {_N},\ Failures:\ 0 | ^\s*Passed!\s+-\s+Failed: | ^Test\ summary:.*failed:\ 0
    | ^100%\ tests\ passed | ^\[\s+PASSED\s+\] | Executed\ {_N}\ tests?,\ with\ 0\ failures
    | \*\*\ TEST\ SUCCEEDED | ^ok\ \|\ {_N}\ passed | All\ tests\ passed!
    """,
    re.MULTILINE | re.VERBOSE,
)
_FAILED_IF_A_RUNNER = re.compile(
    r"^(?:\s*FAIL\b|\s*\(fail\) |E {3,}\w|_{3,} \S.* _{3,}$|\S* ?[.sxF]*F[.sxF]* +\[ *\d+%\]"
    r"|error: could not compile|\[ERROR\] COMPILATION ERROR|BUILD FAILED|\s*● \S.* › "
    r"|AssertionError\b|\s*Error Trace:\s|npm (?:ERR!|error) Test failed)",
    re.MULTILINE,
)
"""What is left of a failure after `head`, `tail` or `grep`. From any other program it could be anything."""
_PASSED_IF_A_RUNNER = re.compile(
    r"^(?:OK|BUILD SUCCESSFUL.*|\s*PASS\s+\S+\.[jt]sx?.*|ok \d+ .*)$", re.MULTILINE
)


class RunnerResult(NamedTuple):
    verdict: Literal["passed", "failed"]
    line: str
    """The line of the output that says so."""


def runs_tests(commands: Sequence[Command]) -> bool:
    return any(_RUNNER.match(command.line[:500]) for command in commands)


def result_of(commands: Sequence[Command], output: str) -> RunnerResult | None:
    """A script of another name may run tests too. A log that is only shown is no run."""
    if runs_tests(commands):
        return _first_of(output, (_FAILED, _FAILED_IF_A_RUNNER), (_PASSED, _PASSED_IF_A_RUNNER))
    if all(only_looks(command) or command.program in _SHOWS_OTHERS_RUNS for command in commands):
        return None
    return summary_in(output)


def summary_in(output: str) -> RunnerResult | None:
    return _first_of(output, (_FAILED,), (_PASSED,))


def _first_of(
    output: str, failing: Sequence[re.Pattern[str]], passing: Sequence[re.Pattern[str]]
) -> RunnerResult | None:
    for pattern in (*failing, *passing):
        if found := pattern.search(output):
            start = output.rfind("\n", 0, found.end() - 1) + 1
            line = output[start : start + 300].partition("\n")[0].strip()
            return RunnerResult("failed" if pattern in failing else "passed", line)
    return None
