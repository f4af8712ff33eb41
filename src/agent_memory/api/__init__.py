"""The HTTP layer: the REST routes and the MCP endpoint. They translate requests, and the service decides."""
