"""The stores that are compared. Each runs in a process of its own, and the peers in an environment of their own."""
