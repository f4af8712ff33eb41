"""The word lists, example sentences and weights that ship in the folder `data`."""

from pathlib import Path

DATA = Path(__file__).with_name("data")


def lines_of(name: str) -> list[str]:
    """The lines of a data file, without comments and empty lines."""
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
