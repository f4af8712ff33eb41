"""Whether an agent may say what it retrieved. Nothing here knows of a store or a server."""
