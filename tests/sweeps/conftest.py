import pytest


@pytest.fixture
def write(tmp_path):
    """Save a sweep file from the lines of its grid."""

    def save(grid, model="sites"):
        (tmp_path / "sweep.toml").write_text(f'model = "{model}"\n[grid]\n{grid}\n', encoding="utf-8")
        return tmp_path / "sweep.toml"

    return save


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
