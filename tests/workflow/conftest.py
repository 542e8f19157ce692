import shutil

import pytest
from projects import Project, run_once


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Read only."""
    return run_once("finished", tmp_path_factory)


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "study"))


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path)
