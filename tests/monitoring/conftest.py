from tests.live.conftest import installation

__all__ = ["installation"]
