import pytest

from tests.support.piper import export_random_voice


@pytest.fixture(scope="session")
def tiny_voice(tmp_path_factory):
    """Random weights and three speakers."""
    return export_random_voice(tmp_path_factory.mktemp("voice") / "tiny.onnx")
