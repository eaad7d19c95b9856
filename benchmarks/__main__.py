"""`python -m benchmarks [PART...]` prints the table of docs/speed.md. Run it on an otherwise idle machine."""

import argparse
import os
import platform
from importlib import import_module

PARTS = "reading growth scaling browser waits search sources calls sessions tables".split()  # noqa: SIM905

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
    for *cells, met in import_module(f"benchmarks.{part}").rows(arguments.quick):
        print(f"| {' | '.join(cells)} | {'yes' if met else 'no'} |", flush=True)
