import gc

_BYTES_BETWEEN_COLLECTIONS = 8 * 2**20

_received = 0


def collect_rarely() -> None:
    """A batch makes many objects and no cycles; at the default, collecting takes a third of it."""
    gc.freeze()
    gc.set_threshold(700_000)


def make_room_for(body_size: int) -> None:
    """A finished request stays in a cycle, where the collector counts its body as one object."""
    global _received
    _received += body_size
    if _received > _BYTES_BETWEEN_COLLECTIONS:
        _received = 0
        gc.collect()
