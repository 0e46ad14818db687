import pytest


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path):
    """A sweep of the shared folder would delete the files of other tests' fixtures."""
    settings.MEDIA_ROOT = tmp_path / "files"
