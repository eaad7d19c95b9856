import pytest

from tests.ui.driver import Visitor


@pytest.fixture
def app():
    return Visitor()
