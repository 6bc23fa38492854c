"""Keeping the log, and what is derived from it, in the database."""
