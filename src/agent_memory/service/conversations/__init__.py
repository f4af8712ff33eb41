"""Conversations: recording, reading and erasing what was said."""
