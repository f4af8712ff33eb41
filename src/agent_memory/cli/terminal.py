"""Terminal input and output for the commands: questions, tables for people and JSON for scripts."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

import typer

from agent_memory.errors import InvalidInput

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def read_stdin() -> str:
    try:
        return sys.stdin.buffer.read(1 << 20).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("invalid_payload", "Standard input is not UTF-8 text of at most 1 MiB.") from None


def given(options: dict[str, str | list[str] | None]) -> dict[str, str | list[str]]:
    """The options that the user gave, without those that are None."""
    return {name: value for name, value in options.items() if value is not None}


def say(text: str) -> None:
    """Print a remark to standard error, so that it stays out of what a script reads."""
    print(text, file=sys.stderr)


def confirmed(question: str) -> bool:
    """Whether a person answers yes. With no terminal to ask at, the answer is no."""
    return sys.stdin.isatty() and typer.confirm(question, err=True)


def inert(text: str) -> str:
    """The text with its control characters replaced, so that a stored memory cannot send commands to a terminal."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def print_json(value: object) -> None:
    """Print a value as JSON, with any of the contract's views in it as REST gives them."""
    print(json.dumps(value, indent=2, default=lambda view: view.model_dump(mode="json")))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table. The first column is never wrapped, since it holds the ids that people copy."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    first, *others = columns
    table = Table(Column(first, no_wrap=True), *(Column(name, overflow="fold") for name in others), box=None)
    for row in rows:
        table.add_row(*(Text(inert(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def print_records(records: Sequence[Mapping[str, str | Sequence[str] | None]], as_json: bool, when_empty: str) -> None:
    if as_json:
        print_json(records)
    elif records:
        print_table(list(records[0]), ([_cell(value) for value in record.values()] for record in records))
    else:
        say(when_empty)


def _cell(value: str | Sequence[str] | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else " ".join(value) or "none"
