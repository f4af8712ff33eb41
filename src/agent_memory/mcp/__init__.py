"""The Model Context Protocol, over Streamable HTTP and stdio. Whatever the credential, the caller is an agent."""
