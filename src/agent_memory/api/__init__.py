"""HTTP: the REST routes, and the mount of MCP. They translate, and decide nothing."""
