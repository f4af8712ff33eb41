import argparse
import sys
from pathlib import Path

import yaml

from agent_memory.warrant import Judge
from benchmarks import admission, candidates, console, customers, hook, leaks, peers, postgres, recall, speed, streams

PARTS = {
    "recall": recall,
    "candidates": candidates,
    "leaks": leaks,
    "admission": admission,
    "customers": customers,
    "streams": streams,
    "hook": hook,
    "console": console,
    "speed": speed,
    "peers": peers,
    "postgres": postgres,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("--data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    parser.add_argument("--judge", type=yaml.safe_load, help="a model for the draft check, as in models.generative")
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
        judge = [Judge(options.judge, ["check"], timeout=120)] if part is leaks and options.judge else []
        for figure in part.measure(options.data, *judge):
            print(f"  {figure}", flush=True)
            missed |= figure.is_a_miss
    return missed


sys.exit(main())
