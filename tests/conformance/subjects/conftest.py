import pytest


@pytest.fixture
def shop(world):
    """The person that an application runs as."""
    return world.user("shop", "global", "team:help")


@pytest.fixture
def app(shop):
    return shop.application("team:help")


@pytest.fixture
def alice(app):
    return app.subject("alice")


@pytest.fixture
def bob(app):
    return app.subject("bob")
