import argparse
import sys
from pathlib import Path

from benchmarks import candidates, recall, speed

PARTS = {"recall": recall, "candidates": candidates, "speed": speed}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("--data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")

    missed = False
    for name in options.only or PARTS:
        part = PARTS[name]
        if part.NEEDS_DATA and not options.data:
            print(f"{name}: left out, since it needs DATA=DIR")
            continue
        print(f"{name}:", flush=True)
        for figure in part.measure(options.data):
            print(f"  {figure}", flush=True)
            missed |= figure.is_a_miss
    return missed


sys.exit(main())
