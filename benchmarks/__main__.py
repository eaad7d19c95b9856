"""`python -m benchmarks [PART...]` prints the table of docs/speed.md. Run it on an otherwise idle machine."""

import argparse
import os
import platform
import subprocess
import sys
from importlib import import_module

PARTS = "reading growth scaling browser waits search sources calls sessions tables".split()  # noqa: SIM905

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
parser.add_argument("--quick", action="store_true", help="tiny inputs, only to see that it runs")
parser.add_argument("--rows-of", choices=PARTS, help=argparse.SUPPRESS)
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")

if arguments.rows_of:
    for *cells, met in import_module(f"benchmarks.{arguments.rows_of}").rows(arguments.quick):
        print(f"| {' | '.join(cells)} | {'yes' if met else 'no'} |", flush=True)
    sys.exit()

print(
    f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n"
)
print("| Work | Baseline | Ours | Target | Met |\n|---|---|---|---|---|", flush=True)
for part in arguments.parts or PARTS:
    # In a process of its own, or the memory that one part took would be counted in the next.
    subprocess.run([sys.executable, "-m", "benchmarks", "--rows-of", part, *sys.argv[1:]], check=True)
