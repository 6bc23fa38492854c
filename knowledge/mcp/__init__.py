"""The MCP door: tools and resources, on the same services as the API."""
