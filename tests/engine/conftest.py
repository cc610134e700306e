import pytest


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    from tests.support.tiny_qwen import save_base

    return save_base(tmp_path_factory.mktemp("Qwen3-VL-tiny"))
