import os
import stat

import pytest

from explorer.errors import InputError, WorkspaceError
from explorer.inputs import InputFile
from explorer.review.entries import Note
from explorer.server.library import Library
from explorer.workspace import uploads
from explorer.workspace.database import Workspace
from explorer.workspace.reviews import SourceReview
from tests.builders.records import DIAMOND, jsonl

FILES = [InputFile("../log.jsonl", jsonl(*DIAMOND).encode())]


def test_an_upload_is_kept_unchanged_and_only_in_its_own_workspace(home, tmp_path):
    workspace = Workspace(home)
    case_id = Library(workspace).add(FILES).id
    assert [upload.id for upload in uploads.listed(workspace)] == [case_id]
    assert uploads.files_of(workspace, case_id) == FILES
    with pytest.raises(WorkspaceError, match="not in this workspace"):
        Library(Workspace(tmp_path)).open(case_id)


def test_what_does_not_open_is_not_kept(home):
    with pytest.raises(InputError):
        Library(Workspace(home)).add([InputFile("a.txt", b"hello")])
    assert list(home.iterdir()) == []


def test_a_changed_original_is_refused_until_it_is_uploaded_again(home):
    workspace = Workspace(home)
    case_id = Library(workspace).add(FILES).id
    workspace.run("UPDATE blobs SET data = 'edited'")
    with pytest.raises(WorkspaceError, match="has changed"):
        uploads.files_of(workspace, case_id)
    Library(workspace).add(FILES)
    assert uploads.files_of(workspace, case_id) == FILES


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
@pytest.mark.parametrize("exists", [True, False])
def test_nobody_else_can_read_a_workspace(tmp_path, exists):
    home = tmp_path / "home"
    if exists:
        home.mkdir()
        home.chmod(0o755)
    workspace = Workspace(home)
    SourceReview(workspace, Library(workspace).add(FILES).case).append("Ana", Note("log", "risk", "Seen"))
    modes = {path.suffix: stat.S_IMODE(path.stat().st_mode) for path in (home, *home.rglob("*"))}
    assert modes == {"": 0o700, ".sqlite": 0o600}
