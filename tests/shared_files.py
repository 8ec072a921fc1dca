"""Other people's models, which lie beside the checkout when they are present at all."""

from pathlib import Path

import pytest

MODELS = Path(__file__).resolve().parents[2] / "shared" / "models"

needs_models = pytest.mark.skipif(not MODELS.is_dir(), reason="the public models are not present")
