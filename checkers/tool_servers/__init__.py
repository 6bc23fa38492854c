"""What the `mcp` checker needs in order to call a tool. The SDK is imported only from here."""
