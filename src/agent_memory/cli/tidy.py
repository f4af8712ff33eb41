"""The commands that keep a store tidy."""

import typer

commands = typer.Typer()
