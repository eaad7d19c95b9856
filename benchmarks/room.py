"""The memory of a demo server as rooms of twenty visitors come and go: `python -m benchmarks.room`."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import psutil

from explorer.limits import MB
from tests.server.process import serving
from tests.server.room import fill_room

VISITORS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=6)
    parser.add_argument("--decisions", type=int, default=1000, help="in each visitor's upload")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        # The usual quotas, except that a visitor who has left is not waited for.
        variables = {"EXPLORER_SERVE": json.dumps({"demo": {"absent_seconds": 1}}), "TMPDIR": folder}
        with serving(home, plain_streamlit=True, environment=variables) as server:
            process = psutil.Process(server.process.pid)
            print(f"ready: {process.memory_info().rss // MB} MB", flush=True)
            for room in range(arguments.rooms):
                before = sum(process.cpu_times()[:2])
                fill_room(server.url, range(room * VISITORS, (room + 1) * VISITORS), arguments.decisions // 2)
                full, spent = process.memory_info().rss // MB, sum(process.cpu_times()[:2]) - before
                time.sleep(12)
                print(
                    f"room {room + 1}: {full} MB full, {process.memory_info().rss // MB} MB after, "
                    f"{len(list(home.glob('*/guests/*')))} workspaces left, {process.num_threads()} threads, "
                    f"{spent / VISITORS:.1f} CPU seconds a visitor",
                    flush=True,
                )


if __name__ == "__main__":
    main()
