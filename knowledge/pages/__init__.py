"""The dashboard. It parses and presents; the services decide."""
