import pytest

from explorer.errors import InputError, WorkspaceError
from explorer.inputs import InputFile
from explorer.workspace.library import Library
from explorer.workspace.store import Workspace
from tests.builders.records import DIAMOND, jsonl

FILES = [InputFile("../log.jsonl", jsonl(*DIAMOND).encode())]


def test_an_upload_is_kept_unchanged_and_only_in_its_own_workspace(home, tmp_path):
    workspace = Workspace(home)
    case_id = Library(workspace).add(FILES).id
    assert workspace.case_ids() == [case_id]
    assert workspace.originals(workspace.manifest(case_id)) == FILES
    with pytest.raises(WorkspaceError, match="not in this workspace"):
        Library(Workspace(tmp_path)).open(case_id)


def test_what_does_not_open_is_not_kept(home):
    with pytest.raises(InputError):
        Library(Workspace(home)).add([InputFile("a.txt", b"hello")])
    assert list(home.iterdir()) == []


def test_a_changed_original_is_refused_until_it_is_uploaded_again(home):
    workspace = Workspace(home)
    manifest = workspace.manifest(workspace.store(FILES, {}))
    next((home / "originals").iterdir()).write_text("edited")
    with pytest.raises(WorkspaceError, match="has changed"):
        workspace.originals(manifest)
    workspace.store(FILES, {})
    assert workspace.originals(manifest) == FILES


def test_a_manifest_of_version_1_opens_and_a_newer_one_is_refused(home):
    text = (
        '{"format_version": 1, "title": "a", "stored_at": "2026-12-25T09:00:00Z", "snapshot_times": {}, '
        f'"files": [{{"name": "a", "sha256": "{"0" * 64}"}}]}}'
    )
    (home / "cases").mkdir()
    path = home / "cases" / "0163aa203d4c83dd902d.json"
    path.write_text(text)
    assert Workspace(home).manifest(path.stem).files[0].name == "a"
    path.write_text(text.replace('version": 1', 'version": 3'))
    with pytest.raises(WorkspaceError, match="newer release"):
        Workspace(home).manifest(path.stem)


def test_a_case_id_cannot_name_a_path(home):
    (home / "cases").mkdir()
    (home / "secret.json").write_text("{}")
    with pytest.raises(WorkspaceError, match="not in this workspace"):
        Workspace(home).manifest("../secret")
