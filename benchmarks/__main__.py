"""`python -m benchmarks [PART...]` prints the table of docs/speed.md. Run it on an otherwise idle machine."""

import argparse
import os
import platform
from functools import partial
from importlib import import_module

from benchmarks.measuring import apart

PARTS = "reading growth scaling browser waits search sources calls sessions team tables receiving".split()  # noqa: SIM905


def print_rows(part: str, quick: bool) -> None:
    for *cells, met in import_module(f"benchmarks.{part}").rows(quick):
        print(f"| {' | '.join(cells)} | {'yes' if met else 'no'} |", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
parser.add_argument("--quick", action="store_true", help="tiny inputs, only to see that it runs")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")

print(
    f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n"
)
print("| Work | Baseline | Ours | Target | Met |\n|---|---|---|---|---|")
for part in arguments.parts or PARTS:
    # Or the memory that one part took would be counted in the next.
    apart(partial(print_rows, part, arguments.quick))
