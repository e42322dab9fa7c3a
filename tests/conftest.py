import os
import sys
from pathlib import Path

import pytest

from project import Project

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class WithoutPolars:
    """Tests fork fits from this process. CmdStanPy reads with Polars if it can, which hangs in a
    fork once the parent has used it. So only the processes that tests start may import it."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "polars":
            raise ModuleNotFoundError(name)


sys.meta_path.insert(0, WithoutPolars)


@pytest.fixture(scope="session")
def reference_data():
    if not os.environ.get("BAKEOFF_REFERENCE_DATA"):
        pytest.skip("BAKEOFF_REFERENCE_DATA doesn't name the folder of reference data")
    return Path(os.environ["BAKEOFF_REFERENCE_DATA"]).resolve()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my 研究")
