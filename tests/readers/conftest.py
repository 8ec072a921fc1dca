import pytest

import rlx


@pytest.fixture
def read(tmp_path):
    """Load text or bytes as a file of the given name."""

    def load(content, name="model.csv", gamma=0.9, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return rlx.load(path, gamma=gamma, **options)

    return load


@pytest.fixture
def round_trip(tmp_path):
    """Write a model as an edge list, and read it back."""

    def there_and_back(model):
        rlx.write_model(model, tmp_path / "exported.csv", overwrite=True)
        return rlx.load(tmp_path / "exported.csv", gamma=model.gamma, constraints=model.constraints)

    return there_and_back
