"""The commands that distil conversations, and decide on the proposed notes."""

import typer

commands = typer.Typer()
