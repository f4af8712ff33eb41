import argparse
import sys
import time
from importlib import import_module
from pathlib import Path

import yaml

from agent_memory.warrant import Judge

QUALITY = ("recall", "conversations", "prompts", "candidates", "leaks", "ordinary", "admission")
SPEED = ("streams", "hook", "command", "console", "moving", "speed", "server", "subjects", "withheld", "peers")
PARTS = (*QUALITY, "customers", *SPEED, "erasure", "postgres")


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("--data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--only", choices=[*PARTS, "million"], action="append", help="run just this part")
    parser.add_argument("--judge", type=yaml.safe_load, help="a model for the draft check, as in models.generative")
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")

    missed = False
    for name in options.only or PARTS:
        part, started = import_module(f"benchmarks.{name}"), time.monotonic()
        if name in (*QUALITY, "withheld") and not options.data:
            print(f"{name}: left out, since it needs DATA=DIR")
            continue
        print(f"{name}:", flush=True)
        judge = [Judge(options.judge, ["check"], timeout=120)] if name == "leaks" and options.judge else []
        for figure in part.measure(options.data, *judge):
            print(f"  {figure}", flush=True)
            missed |= figure.is_a_miss
        print(f"  ({time.monotonic() - started:.0f} s)")
    return int(missed)


sys.exit(main())
