"""Sharing the GPU with other libraries, and telling a GPU that fails from none."""

import ctypes
import os
import subprocess
import threading

import numpy as np
import pytest

import gpusim
from gpusim import _arrays, _core
from problems import BOX


def test_a_caught_error_leaves_no_trace(gpu):
    config = BOX | {"pipeline.device": "auto"}
    sim, unbroken = gpusim.Simulation(config), gpusim.Simulation(config)
    for next_call in (sim.step, lambda: gpusim.Simulation(BOX | {"pipeline.device": gpu})):
        with pytest.raises(RuntimeError, match="out of memory"):
            _arrays.empty((2**40,), np.float32, on_gpu=True)
        next_call()
    unbroken.step()
    assert (sim.device, sim.state_hash) == (gpu, unbroken.state_hash)


def test_the_callers_current_device_is_left_alone(gpu):
    """A context of the caller's own stands for another GPU."""
    driver, own, seen = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), []

    def note():
        current = ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(current)) == 0
        seen.append(current.value)

    def work():
        assert driver.cuCtxCreate_v2(ctypes.byref(own), 0, 0) == 0
        sim = gpusim.Simulation(config)
        note()
        sim.run()
        note()
        results.append(sim.position.numpy())
        model = gpusim.Model(config)
        model(model.noise())
        note()
        del sim, model
        note()
        driver.cuCtxDestroy_v2(own)

    config, results = BOX | {"pipeline.device": gpu}, []
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert seen == [own.value] * 4
    sim = gpusim.Simulation(config)
    sim.run()
    np.testing.assert_array_equal(results[0], sim.position)


def test_dlpack_copies_on_request(gpu):
    array = gpusim.Model(BOX | {"pipeline.device": gpu}).noise()
    np.testing.assert_array_equal(np.from_dlpack(array, device="cpu"), array.numpy())
    with pytest.raises(BufferError):
        np.from_dlpack(array, device="cpu", copy=False)
    for copy in (None, False, True):
        capsule = array.__dlpack__(copy=copy, dl_device=array.__dlpack_device__())
        taken = gpusim.DeviceArray(_core.dense_on_gpu(capsule, "", None))
        assert (taken._address != array._address) == bool(copy)
        np.testing.assert_array_equal(taken, array)


@pytest.mark.skipif("without CUDA" in _core.gpu_support, reason="it needs a build with CUDA")
@pytest.mark.parametrize(("result", "has_gpu"), [(0, True), (999, True), (100, False)])
def test_only_a_missing_gpu_gives_the_cpu(result, has_gpu, program):
    """With a driver too old for any CUDA, whose start succeeds, fails or finds no GPU."""
    source = f"int cuInit(unsigned flags) {{ return {result}; }}"
    compiler = ["cc", "-shared", "-xc", "-", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1"]
    subprocess.run(compiler, input=source, text=True, check=True, cwd=program.folder)
    env = {"LD_LIBRARY_PATH": f"{program.folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    env |= {"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_GPUS": "", "SLURM_STEP_GPUS": ""}
    run = program.run(BOX | {"pipeline.device": "auto"}, env=env, status=2 if has_gpu else 0)
    if has_gpu:
        assert 'set pipeline.device = "cpu"' in run.error
        assert not run.out.exists()
    else:
        assert run.timings["device"] == "cpu"
