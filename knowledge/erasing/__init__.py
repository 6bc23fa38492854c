"""Erasing: the one way in which knowledge is destroyed."""
