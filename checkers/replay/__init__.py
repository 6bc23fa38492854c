"""Measuring a schedule on a history of real changes: see docs/schedule.md."""
