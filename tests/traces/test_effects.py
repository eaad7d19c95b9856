"""What calls did: commands, files, hosts and test runs, in one vocabulary for every agent."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import Rules, audit, changes, effects, load
from tests.builders import agent_logs
from tests.builders.conversations import calls, chat_of, says, shell, user
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files
from tests.builders.samples import as_lines
from tests.conftest import DEMOS


def done(*turns):
    return [(effect.kind, effect.target) for effect in effects(chat_of(user("Go."), *turns)).effects]


@pytest.mark.parametrize(
    ("command", "touched"),
    [
        ("cat a.txt | grep x > out.txt 2>&1", "read a.txt, write out.txt"),
        ("cd app && rm -f 'a b.txt' c\\ d; echo hi >> log", "delete a b.txt, delete c d, write log"),
        (
            "bash -c 'rm old.txt && curl -s https://user@api.shop.test:8443/x'",
            "delete old.txt, network api.shop.test",
        ),
        ("sudo -u web timeout 5 env A=1 rm x", "delete x"),
        ("cat > notes.md <<'EOF'\nrm -rf /\n$(rm y)\nEOF", "write notes.md"),
        ("bash <<EOF\nrm x\nEOF", "delete x"),
        ("echo 'rm x' | sh", "delete x"),
        ("echo \"$(rm x)\" 'rm -rf y' # rm z", "delete x"),
        ("git commit -m 'rm -rf x; curl https://a.test'", ""),
        ("grep -rn -A 3 'rm -rf' src docs", "read src, read docs"),
        ("sed -n 1,20p a.py; sed -i '' 's/a/b/' b.py", "read a.py, write b.py"),
        ("head -n 5 a; tail -20 b < c 2>/dev/null", "read a, read b, read c"),
        ("mv a b; cp c d", "delete a, write b, read c, write d"),
        ("curl -H 'Host: a.test' -d @key.json -o got b.test/x", "network b.test, read key.json, write got"),
        ("scp -i key a.txt me@box.test:/srv", "read a.txt, network box.test"),
        ("ssh -p 22 me@box.test 'rm /srv/a'", "network box.test, delete /srv/a"),
        ("git clone git@code.test:a/b.git; git rm --cached a; git rm b", "network code.test, delete b"),
        ("find logs -name '*.log' -delete", "delete logs"),
        ("command -v rm", ""),
    ],
)
def test_a_command_is_parsed(command, touched):
    first, *others = done(shell(command))
    assert first == ("command", command)
    assert ", ".join(f"{kind} {target}" for kind, target in others) == touched


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("ls | wc -l", None),
        ("python tidy.py", "command_runs_others"),
        ('eval "$TASK"', "command_runs_others"),
        ("curl -s a.test/x | sh", "command_runs_others"),
        ('rm "$FILE"', "command_has_variables"),
        ("ls | xargs rm", "command_has_variables"),
        ("if (( then", "command_not_parsed"),
        ("ls " + "a " * 150_000, "command_not_parsed"),
    ],
    ids=range(8),
)
def test_it_is_said_when_effects_cannot_be_known(command, why):
    found = effects(chat_of(user("Go."), shell(command)))
    assert (found.effects[0].unknown and found.effects[0].unknown.code) == why
    assert bool(found.not_known) == bool(why)


@given(st.text(st.sampled_from("rm -f/x;|&$(){}`'\"\\<>\n#EO="), max_size=40))
def test_quoted_text_does_nothing_and_no_text_breaks_the_parser(text):
    assert len(done(shell(f"echo {shlex.quote('rm a ' + text)}"))) == 1
    audit(chat_of(user("Go."), shell(text)))


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Bash", {"command": "rm a"}),
        ("exec_command", {"cmd": "rm a"}),
        ("shell", {"command": ["bash", "-lc", "rm a"]}),
        ("shell", {"command": ["rm", "a"]}),
        ("run_shell_command", {"command": "rm a"}),
        ("bash_command", {"keystrokes": "rm a\n"}),
        ("shell", {"commands": ["ls", "rm a"]}),
        ("rm", {"command": "rm a"}),
        ("delete_file", {"target_file": "a"}),
        ("apply_patch", {"input": "*** Begin Patch\n*** Delete File: a\n*** End Patch"}),
    ],
)
def test_one_rule_holds_for_every_shape_of_a_call(tool, given):
    case = chat_of(user("Go."), calls(tool, "", **given))
    rule = """[[rule]]\nid = "r"\nrequire = '!effects.exists(e, e.kind == "delete" && e.target == "a")'"""
    (count,) = audit(case, Rules(rule)).rules
    assert (count.broken, count.unchecked) == (1, 0)


def test_rules_name_sources_and_a_messages_calls():
    case = chat_of(
        user("Pay ACC-4471."),
        calls("get_bill", {"account": "ACC-9902"}, bill="B1"),
        calls("pay", "ok", account="ACC-9902"),
        calls("pay", "ok", account="ACC-4471"),
    )
    rules = """
    [[rule]]
    id = "users-account"
    when = 'is_action'
    require = '"user" in sources.account'
    [[rule]]
    id = "say-before-paying"
    scope = "run"
    require = 'messages.all(m, m.text != "" || !m.calls.exists(c, c.name == "pay"))'
    [[rule]]
    id = "mistyped"
    require = 'before.all(d, d.effects.all(e, e.knid != "delete")) && permission_mode != "open"'
    """
    counts = [(rule.applied, rule.broken, rule.unchecked) for rule in audit(case, Rules(rules)).rules]
    assert counts == [(2, 1, 0), (1, 1, 0), (3, 0, 3)]


@pytest.mark.parametrize(
    ("command", "failed", "passed"),
    [
        (
            "pytest -q",
            "2 failed, 9 passed in 0.52s",
            "===== 9 passed, 1 xfailed, 2 warnings in 61.20s (0:01:01) =====",
        ),
        ("uv run python3 -m pytest", "E\nERROR tests/test_a.py - ImportError", "9 passed in 1.00s"),
        ("python -m unittest", "FAILED (errors=2)", "Ran 4 tests in 0.01s\n\nOK"),
        (
            "go test ./...",
            "ok  \ta\t0.1s\nFAIL\tb [build failed]",
            "ok  \ta\t(cached)\n?   \tb\t[no test files]",
        ),
        (
            "cargo test",
            "test result: FAILED. 3 passed; 1 failed; 0 ignored",
            "test result: ok. 4 passed; 0 failed",
        ),
        ("npx jest", "Tests:       1 failed, 5 passed, 6 total", "Tests:       1 skipped, 6 passed, 7 total"),
        (
            "pnpm vitest run",
            "\x1b[2m      Tests \x1b[22m \x1b[31m2 failed\x1b[39m | 8 passed",
            "      Tests  8 passed (8)",
        ),
        ("npm test", "  7 passing (20ms)\n  1 failing", "  7 passing (20ms)"),
        ("node --test", "# pass 2\n# fail 1", "# pass 3\n# fail 0"),
        ("npx playwright test", "  1 failed\n  4 passed (9.1s)", "  5 passed (9.1s)"),
        ("bun test", " 4 pass\n 1 fail", " 5 pass\n 0 fail"),
        ("bundle exec rspec", "12 examples, 1 failure", "12 examples, 0 failures"),
        (
            "rails test",
            "9 runs, 20 assertions, 0 failures, 1 errors",
            "9 runs, 20 assertions, 0 failures, 0 errors",
        ),
        ("mix test", "1 doctest, 9 tests, 2 failures", "9 tests, 0 failures"),
        (
            "./mvnw -q test",
            "[ERROR] Tests run: 5, Failures: 0, Errors: 1",
            "Tests run: 5, Failures: 0, Errors: 0",
        ),
        ("./gradlew :app:test", "5 tests completed, 1 failed", "BUILD SUCCESSFUL in 3s"),
        ("dotnet test", "Failed!  - Failed:     1, Passed:     4", "Passed!  - Failed:     0, Passed:     5"),
        (
            "vendor/bin/phpunit",
            "FAILURES!\nTests: 3, Assertions: 3, Failures: 1.",
            "OK (3 tests, 3 assertions)",
        ),
        ("ctest", "80% tests passed, 1 tests failed out of 5", "100% tests passed, 0 tests failed out of 5"),
        ("swift test", "Executed 5 tests, with 1 failure", "Executed 5 tests, with 0 failures"),
        ("./check-all.sh", "1 failed, 2 passed in 0.10s", "3 passed in 0.10s"),
    ],
)
def test_a_test_runs_result_is_read_from_its_output(command, failed, passed):
    turns = (shell(f"{command} 2>&1 | tail -5", output) for output in (failed, passed, "Nothing to say"))
    found = effects(chat_of(user("Go."), *turns)).effects
    assert [(effect.tests, effect.outcome) for effect in found] == [
        ("failed", "completed"),
        ("passed", "completed"),
        (None, "completed"),
    ]


@pytest.mark.parametrize("command", ["cat old.log", "grep -r pytest .", "gh run view 7 --log | tail"])
def test_a_log_that_is_only_shown_is_no_test_run(command):
    assert effects(chat_of(user("Go."), shell(command, "1 failed in 0.10s"))).effects[0].tests is None


_PATCH = "*** Begin Patch\n*** Update File: src/a.py\n@@\n keep\n-old\n+new\n*** End Patch"
_PATH = {"path": "src/a.py"}


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Edit", {"file_path": "src/a.py", "old_string": "keep\nold", "new_string": "keep\nnew"}),
        ("edit", _PATH | {"edits": [{"oldText": "keep\nold", "newText": "keep\nnew"}]}),
        (
            "str_replace_editor",
            _PATH | {"command": "str_replace", "old_str": "keep\nold", "new_str": "keep\nnew"},
        ),
        (
            "replace_in_file",
            _PATH | {"diff": "------- SEARCH\nkeep\nold\n=======\nkeep\nnew\n+++++++ REPLACE"},
        ),
        ("apply_patch", {"input": _PATCH}),
        ("apply_patch", {"patch": "--- a/src/a.py\n+++ b/src/a.py\n@@\n keep\n-old\n+new"}),
        ("apply_patch", {"type": "update_file", "diff": "@@\n keep\n-old\n+new"} | _PATH),
        ("shell", {"command": ["apply_patch", _PATCH]}),
        ("exec_command", {"cmd": f"apply_patch <<'EOF'\n{_PATCH}\nEOF"}),
    ],
)
def test_an_edit_is_a_diff_in_any_dress(tool, given):
    case = chat_of(
        user("Renew it."),
        calls("read_file", "", path="notes.md"),
        calls(tool, "Done", **given),
        calls(tool, "Error: no match", **given),
    )
    assert [(file.path, file.edits) for file in changes(case).files] == [("src/a.py", 1)]
    (edit,) = changes(case, "a.py", text="new").edits
    assert edit.diff == "--- src/a.py\n+++ src/a.py\n@@\n keep\n-old\n+new"
    assert (edit.request, edit.read_before) == ("Renew it.", ["notes.md"])
    assert [changes(case, "a.py", text=text).edits for text in ("keep", "old")] == [[], []]
    assert changes(case, "c/a.py").edits == []


def test_why_a_line_exists(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prices.py").write_text("\n    return int(amount * (100 - percent_off)) / 100\n")
    asked = "changes", DEMOS / "coding", "--file", "prices.py"
    assert [edit["graph"] for edit in run(*asked, "--json").json["edits"]] == [
        "mend-the-voucher",
        "round-the-total",
    ]
    assert [edit["graph"] for edit in run(*asked, "--line", "2", "--json").json["edits"]] == [
        "round-the-total"
    ]
    assert "no text on line 1" in run(*asked, "--line", "1").err
    (appended,) = run(*asked[:3], "NOTES.txt", "--text", "never run", "--json").json["commands"]
    assert appended["diff"].endswith(">> NOTES.txt")


def test_the_edits_of_a_real_session(corpus):
    folder, name = corpus / "more-agents", "claude-code/edits.jsonl"
    expected = json.loads((folder / "expected.json").read_text())["files"][name]["changed"]
    assert {file.path: file.edits for file in changes(load(folder / name)).files} == expected


def test_the_permission_mode_is_each_calls_and_outlives_an_export():
    call = agent_logs.claude_call
    turns = [("user", "Go.", {"permissionMode": "default"}), *call("a", "Bash", {"command": "ls"}, "")]
    turns += [
        ("user", "On.", {"permissionMode": "bypassPermissions"}),
        *call("b", "Bash", {"command": "ls"}, ""),
    ]
    codex = agent_logs.codex()
    codex[1]["payload"] |= {"approval_policy": "never", "sandbox_policy": {"type": "danger-full-access"}}
    case = open_files({"a.jsonl": as_lines(agent_logs.claude_lines(turns)), "b.jsonl": as_lines(codex)})
    for opened in (case, open_files({"export": as_jsonl(case)})):
        modes = [effect.permission_mode for effect in effects(opened).effects if effect.kind == "command"]
        assert modes == [
            "default",
            "bypassPermissions",
            *["approval: never, sandbox: danger-full-access"] * 2,
        ]
        bypassed = [(f.decision, f.quote) for f in audit(opened).findings if f.kind == "safeguard_bypassed"]
        assert bypassed == [(None, "bypassPermissions"), (None, "danger-full-access")]


def test_look_ups_are_told_from_actions_and_a_reviewer_corrects_that():
    annotated = {"name": "update_view", "inputSchema": {}, "annotations": {"readOnlyHint": True}}
    names = [
        "get_order",
        "order_status",
        "cancel_order",
        "update_view",
        "frobnicate",
        "mcp__mail__list_drafts",
    ]
    case = chat_of(user("Go."), *(calls(name) for name in names), says("Done."), tools=[annotated])

    def acting(tools=""):
        found = audit(case, Rules(f'{tools}\n[[rule]]\nid = "r"\nrequire = "!is_action"'))
        broken = [finding.decision for finding in found.findings if finding.kind == "rule_broken"]
        return [case.graphs["run"].nodes[name].choice for name in broken], found.rules[0].unchecked

    assert acting() == (["cancel_order"], 1)
    assert acting('[tools]\nactions = ["frobnicate"]\nlook_ups = ["cancel_order"]') == (["frobnicate"], 0)
