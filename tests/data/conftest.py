import itertools

import pytest

import eqdisc as eq


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a new file, and gives its path."""
    numbers = itertools.count()

    def write(content, suffix=".csv"):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(save):
    return lambda content, **options: eq.read(save(content), **options)
