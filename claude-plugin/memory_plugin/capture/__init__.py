"""Keeps what was said in a session. Hooks note which transcripts to read, and a detached worker sends them."""
