"""The demo space: real histories, replayed."""
