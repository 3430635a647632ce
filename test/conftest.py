import gc
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"

# As the commands do: IR is many small objects that live long.
gc.set_threshold(100_000, 100)


@pytest.fixture(scope="session")
def shared():
    """The folder of public kernels beside the checkout."""
    if not (SHARED / "corpus").is_dir():
        pytest.skip("there is no ../shared beside the checkout")
    return SHARED
