import pytest

import support


@pytest.fixture(autouse=True)
def _in_the_root(monkeypatch):
    """Examples name their files from the root of the checkout."""
    monkeypatch.chdir(support.ROOT)
