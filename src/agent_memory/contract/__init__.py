"""What callers may send and what they get back. Every front door is checked against these models."""
