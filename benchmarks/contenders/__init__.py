"""Adapters for the stores that are compared. Each runs in its own process, and other products in their own venv."""
