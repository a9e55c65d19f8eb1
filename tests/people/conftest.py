import pytest

from lib.people.design import Design, make_experiment
from lib.people.folder import write_experiment


@pytest.fixture(scope="session")
def folders(data, tmp_path_factory):
    """An experiment of each task."""
    root = tmp_path_factory.mktemp("experiments")
    for task in ("detect", "name"):
        write_experiment(make_experiment(Design(task, count=120, participants=12), data), root / task)
    return root
