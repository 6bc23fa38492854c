"""The store's clock. Nothing else asks the system for the time of day."""

import time


def now() -> int:
    """Microseconds since 1970, UTC."""
    return time.time_ns() // 1000
