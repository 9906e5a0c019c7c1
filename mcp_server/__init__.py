"""The MCP door: the server, its two transports, and one module per tool family."""
