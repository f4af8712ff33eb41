"""The memory record, what callers may send, and what they get back."""
