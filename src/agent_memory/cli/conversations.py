"""The commands that bring in conversations."""

import typer

commands = typer.Typer()
