import pytest
import yaml

from tests.support.transfer import Model, Tools


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tools(root):
    return Tools(root)


@pytest.fixture
def model(tmp_path):
    """The entry `small` of this machine's settings."""
    with Model() as endpoint:
        (tmp_path / "home").mkdir(exist_ok=True)
        (tmp_path / "home/config.yaml").write_text(yaml.safe_dump({"models": endpoint.models}))
        yield endpoint
