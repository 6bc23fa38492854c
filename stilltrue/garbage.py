import gc


def collect_rarely() -> None:
    """A batch makes many objects and no cycles; at the default, collecting takes a third of it."""
    gc.freeze()
    gc.set_threshold(100_000)
