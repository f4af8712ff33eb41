"""The event feed and watches."""
