"""Reading memories: get, search, bootstrap and pins."""
