"""Sending the event feed to other systems."""
