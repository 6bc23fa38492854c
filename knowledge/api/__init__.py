"""The HTTP API for agents. It parses and presents; the services decide."""
