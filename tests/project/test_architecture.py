"""The rules of `docs/architecture.md` that neither import-linter nor ruff can hold."""

import ast
from pathlib import Path

from tests.conftest import ROOT

PACKAGE = ROOT / "explorer"
MODULES = {path.relative_to(PACKAGE): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}
KINDS = {"records": ("RecordGraph", "RecordNode", "StoredGraph"), "traces": ("TraceGraph", "TraceNode")}
KINDS |= {"event_logs": ("LogGraph", "LogNode", "EventLog")}


def nodes(kind):
    return [
        (path, node) for path, tree in MODULES.items() for node in ast.walk(tree) if isinstance(node, kind)
    ]


def test_only_a_kinds_own_package_asks_for_its_types():
    owner = {name: package for package, names in KINDS.items() for name in names}
    asked = [
        (path.parts[0], owner.get(name.id))
        for path, call in nodes(ast.Call)
        if ast.unparse(call.func) in ("isinstance", "issubclass")
        for name in ast.walk(call.args[1])
        if isinstance(name, ast.Name) and name.id in owner
    ]
    assert set(asked) == {(package, package) for package in KINDS}


def test_nothing_compares_the_name_of_a_format():
    compared = [
        f"{path}: {ast.unparse(node)}"
        for path, node in nodes(ast.Compare)
        if any(
            isinstance(part, ast.Attribute) and part.attr in ("format", "formats") for part in ast.walk(node)
        )
        and not isinstance(node.ops[0], ast.Is | ast.IsNot)
    ]
    # How a kind finds the files of its own formats.
    assert compared == [f"{Path('model/inspection.py')}: file.format == file_format"]


def test_the_collector_is_paused_in_one_place():
    pausing = {
        path for path, call in nodes(ast.Call) if ast.unparse(call.func) in ("gc.disable", "gc.set_threshold")
    }
    assert pausing == {Path("formats/bulk.py")}


def test_the_tests_have_the_packages_folders():
    def folders(root):
        return {path.parent.name for path in root.glob("*/__init__.py")}

    assert folders(PACKAGE) == folders(ROOT / "tests") - {
        "browser",
        "builders",
        "makers",
        "project",
        "released",
    }
