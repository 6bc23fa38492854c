"""Asking the world again."""
