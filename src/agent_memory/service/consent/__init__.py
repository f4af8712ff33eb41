"""Turns, consents, escalations and the draft check."""
