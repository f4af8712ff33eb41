"""The command that mirrors a folder of Markdown."""

import typer

commands = typer.Typer()
