"""Fixtures of the package's tests. GPUSIM_BINARY and GPUSIM_REQUIRE_GPU are as in tests/cli."""

import os

import pytest

from runner import Gpusim

# OpenMP reads this as the package loads. Threads that outnumber the cores spin against each other.
if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):
    threads = max(1, len(os.sched_getaffinity(0)) // int(workers))
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")  # For shard_map.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")  # Compiling takes most of its time.


@pytest.fixture
def program(tmp_path):
    return Gpusim(tmp_path)


@pytest.fixture(scope="session")
def gpu():
    import gpusim

    probe = {"generate": {"kind": "plummer", "count": 8}, "gravity.method": "direct"}
    try:
        gpusim.Simulation(
            probe | {"gravity.softening": 0.1, "time.steps": 0, "pipeline.device": "gpu"}
        )
    except gpusim.InputError as fault:
        if "pipeline.device" not in str(fault):
            raise
        (pytest.fail if os.environ.get("GPUSIM_REQUIRE_GPU") else pytest.skip)(str(fault))
    return "gpu"


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    """Each value of pipeline.device in turn."""
    return request.getfixturevalue("gpu") if request.param == "gpu" else "cpu"
