"""The checker types. Each is a subclass of `base.CheckerType`, listed in `checkers.registry`."""
