"""Spaces, and the people and tokens that may enter them."""
