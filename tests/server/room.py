"""A roomful of visitors, each of whom audits a file of their own and checks every answer."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.builders.records import jsonl, record
from tests.server.wire import Tab


def log_of(mark, runs):
    """`runs` runs of two decisions. Every text of it carries the mark."""
    return jsonl(
        *(
            row
            for run in range(runs)
            for row in (
                record("intake", "open", graph_id=f"run{run}", question=f"Open the claim of {mark}?"),
                record("pay", f"paid {mark}", ["intake"], graph_id=f"run{run}", question=f"Pay {mark}?"),
            )
        )
    ).encode()


def audit(tab, number, runs):
    mark = f"guest-{number}-x"
    pages = [tab.upload("claims.jsonl", log_of(mark, runs))]
    assert f"{2 * runs:,}decisions" in pages[-1]
    link = {"case": tab.parameters["case"], "graph": "run0", "node": "pay"}
    pages.append(tab.visit("explore", **link))
    assert f"paid {mark}" in pages[-1]
    pages.append(tab.visit("precedents", **link, q="pay the guest"))
    while "Those by meaning replace them" in pages[-1]:
        time.sleep(1)
        pages.append(tab.run())
    assert f"Pay {mark}?" in pages[-1] and "Best first, by meaning" in pages[-1]
    # All of them review and replay the same demo.
    tab.visit("audit", case="demo-loan", graph="monday/application-7731", node="verdict", view="review")
    pages.append(tab.press("Add note", Your_name="Ada", Note=f"note by {mark}"))
    assert "Saved as entry 1." in pages[-1] and f"note by {mark}" in pages[-1]
    assert set(re.findall(r"guest-\d+-x", "".join(pages))) == {mark}
    tab.visit("drift", case="demo-loan", view="replay")
    assert "100.0%agreement" in tab.press("Replay with the stored seeds")


def fill_room(url, numbers, runs):
    """Nobody starts until all are connected, and nobody leaves until all are done."""
    together = threading.Barrier(len(numbers), timeout=600)

    def attend(number):
        try:
            with Tab(url) as tab:
                together.wait()
                audit(tab, number, runs + number % len(numbers))
                together.wait()
        except threading.BrokenBarrierError:
            return False
        except BaseException:
            together.abort()
            raise
        return True

    with ThreadPoolExecutor(len(numbers)) as pool:
        assert all(list(pool.map(attend, numbers)))
