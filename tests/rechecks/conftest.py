import pytest


@pytest.fixture
def checked(admin, source, clock):
    """Call it to have the kind `price` checked against the source, with any settings."""

    def set_up(path="/{key}", **settings):
        if not settings.keys() & {"css", "regex"}:
            settings.setdefault("select", "$.price")
        admin.checker("prices", url=source.url + path, **settings)
        admin.kind("price", fresh_for="1h", expire_after="9h", checker="prices")
        return admin

    return set_up
