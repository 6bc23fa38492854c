"""How fast facts change, and which to check next. Pure NumPy: see docs/schedule.md."""
