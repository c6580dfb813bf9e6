import numpy as np
import pytest

import gpusim
from problems import CLUSTER, cluster


def test_cupy_arrays_pass_both_ways_without_a_copy(gpu):
    cupy = pytest.importorskip("cupy")
    x = cluster()["position"]
    with cupy.cuda.Stream(non_blocking=True):
        backwards = cupy.asarray(x[::-1].copy())[::-1]
        position = gpusim.Simulation(CLUSTER | {"pipeline.device": gpu}, backwards).position
    assert cupy.from_dlpack(position).data.ptr == cupy.asarray(position).data.ptr
    np.testing.assert_allclose(cupy.from_dlpack(position).get(), x, atol=1e-5)
