"""Exports: one module for each format, and the snapshot that they read."""
