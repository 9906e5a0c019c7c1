"""One module per family of tools. `mcp_server.profiles` says which profile lists which."""
