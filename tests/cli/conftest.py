"""Fixtures of the black-box tests.

GPUSIM_BINARY       the program under test (default: build/gpusim)
GPUSIM_SHARED       a folder with reference results; the tests that need it skip without it
GPUSIM_REQUIRE_GPU  if set, a test that finds no GPU fails instead of skipping
"""

import os
import shutil
from pathlib import Path

import pytest

from runner import Gpusim

# Parallel workers share the cores: OpenMP threads that outnumber them spin against each other.
if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):
    threads = max(1, len(os.sched_getaffinity(0)) // int(workers))
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))

# New memory then holds huge floats, so that a read of what was never written shows.
os.environ.setdefault("MALLOC_PERTURB_", "129")

# A sanitizer's report must not pass for the exit status 1 that a test expects.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99:allocator_may_return_null=1")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the slow tests on the CPU too")


def pytest_itemcollected(item):
    """`-k gpu` also selects the tests that need a GPU and do not say so in their names."""
    if "gpu" in item.fixturenames:
        item.extra_keyword_matches.add("gpu")


@pytest.fixture
def gpusim(tmp_path):
    return Gpusim(tmp_path)


@pytest.fixture(scope="session")
def why_no_gpu(tmp_path_factory):
    """gpusim's own reason for not running on a GPU, or None where it does."""
    probe = {
        "generate.kind": "uniform",
        "generate.count": 8,
        "box.size": 1,
        "gravity.mesh": 8,
        "time.steps": 0,
    }
    gpusim = Gpusim(tmp_path_factory.mktemp("probe"))
    run = gpusim.run(probe, "--set", "pipeline.device=gpu", status=None)
    if run.status == 0:
        return None
    # Any other failure is a fault, and no reason to skip.
    assert run.status in (1, 2), run.stderr
    assert "pipeline.device" in run.error, run.stderr
    return run.error


@pytest.fixture(scope="session")
def gpu(why_no_gpu):
    """The value of pipeline.device for a test that needs a GPU."""
    if why_no_gpu:
        (pytest.fail if os.environ.get("GPUSIM_REQUIRE_GPU") else pytest.skip)(why_no_gpu)
    return "gpu"


def skip_if_slow(request):
    if request.node.get_closest_marker("slow") and not request.config.getoption("slow"):
        pytest.skip("slow on the CPU: pass --slow")


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    """Each value of pipeline.device in turn."""
    if request.param == "gpu":
        return request.getfixturevalue("gpu")
    skip_if_slow(request)
    return "cpu"


@pytest.fixture(scope="session")
def mpi(tmp_path_factory):
    version = Gpusim(tmp_path_factory.mktemp("version")).command("--version").stdout
    if "with MPI" not in version or not shutil.which("mpirun"):
        pytest.skip("it needs a build with MPI, and mpirun")


@pytest.fixture(params=["cpu-2", "cpu-3", "cpu-4", "gpu-2", "gpu-4"])
def spread(request, mpi):
    """Each value of pipeline.device with each number of ranks."""
    device, ranks = request.param.split("-")
    # Three ranks divide nothing evenly. The quick tests cover the other numbers.
    if request.param in ("cpu-2", "cpu-4"):
        skip_if_slow(request)
    return request.getfixturevalue("gpu") if device == "gpu" else device, int(ranks)


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("GPUSIM_SHARED"):
        pytest.skip("GPUSIM_SHARED does not name a folder of reference results")
    return Path(os.environ["GPUSIM_SHARED"]).resolve()
