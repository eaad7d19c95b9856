from concurrent.futures import ThreadPoolExecutor

from explorer.workspace.database import Workspace


def test_readers_and_writers_may_all_be_the_first(tmp_path):
    def use(workspace, number):
        workspace.rows("SELECT 1 FROM sources")
        workspace.run("INSERT INTO leftovers VALUES (?)", str(number))

    for attempt in range(15):
        workspace = Workspace(tmp_path / str(attempt))
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(use, [workspace] * 8, range(8)))
        assert len(workspace.rows("SELECT 1 FROM leftovers")) == 8
