import os
import sys
from pathlib import Path

import pytest

from project import Project

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Tests fork fits from this process. CmdStanPy reads with Polars if it can, which hangs in a fork
# once the parent has used it. So only the processes that tests start may import it.
sys.modules["polars"] = None


@pytest.fixture(scope="session")
def reference_data():
    if not os.environ.get("BAKEOFF_REFERENCE_DATA"):
        pytest.skip("BAKEOFF_REFERENCE_DATA doesn't name the folder of reference data")
    return Path(os.environ["BAKEOFF_REFERENCE_DATA"]).resolve()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my 研究")
