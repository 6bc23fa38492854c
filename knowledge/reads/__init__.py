"""Fetching rows and putting them before the rules. Nothing here writes."""
