import gc

import pytest
from helpers import OPEN_STORES


@pytest.fixture(autouse=True, scope="module")
def close_stores():
    """Close the stores of `make_store`, because sqlite3 warns of an unclosed connection."""
    yield
    while OPEN_STORES:
        OPEN_STORES.pop().close()
    gc.collect()  # so that a leaked connection fails the module that leaked it
