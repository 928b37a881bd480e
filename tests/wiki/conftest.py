import pytest
from support.wiki import add_shop


@pytest.fixture
def shop(box):
    add_shop(box)
    return box
