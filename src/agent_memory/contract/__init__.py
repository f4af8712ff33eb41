"""The operations, with their requests and replies. REST, MCP and the Python methods all use these models."""
