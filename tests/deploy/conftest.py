import json

import pytest

from tests.deploy.files import compose_config, copy_compose_project


@pytest.fixture(scope="session")
def compose(tmp_path_factory):
    """docker-compose.yml as Compose resolves it."""
    resolved = compose_config(copy_compose_project(tmp_path_factory.mktemp("compose")))
    assert (resolved.returncode, resolved.stderr) == (0, "")
    return json.loads(resolved.stdout)
