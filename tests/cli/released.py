"""What the earlier releases left in tests/released, and how a run is compared with it."""

import ctypes
import functools
import hashlib
import json
import re
import shutil
import subprocess

import numpy as np

from particles import read_snapshot, separation
from runner import BINARY, ROOT

STORED = ROOT / "tests/released"


def stored_ends(name):
    """The ends.json and ends.npz of the release whose run lies in STORED / name, and the run's name
    in them."""
    release = STORED / "4d7d3d9" if name.startswith("4d7d3d9/") else STORED
    ends = json.loads((release / "ends.json").read_text())
    return ends, np.load(release / "ends.npz"), name.removeprefix("4d7d3d9/")


def copy_of(name, gpusim):
    """A stored folder, with its run.toml and its out/, in the test's own folder."""
    return shutil.copytree(STORED / name, gpusim.folder / "stored")


def run_stored(gpusim, folder, config, *arguments, out=None, **options):
    """On the CPU, and with the paths that a user would give after moving the folder."""
    out = out or folder / "out"
    moved = ["--set=pipeline.device=cpu", f"--set=output.dir={out}"]
    for key, file in (("input.file", "input.h5"), ("generate.spectrum", "spectrum.txt")):
        if (folder / file).exists():
            moved.append(f"--set={key}={folder / file}")
    run = gpusim.command("--config", folder / config, *moved, *arguments, **options)
    run.out = out
    return run


@functools.cache
def linked_files():
    return subprocess.run(["ldd", BINARY], capture_output=True, text=True).stdout


def linked_library(name):
    found = re.search(rf"{name}\.so\S* => (/\S+)", linked_files())
    return found and ctypes.CDLL(found[1])


@functools.cache
def library_fingerprint():
    """A hash of results from the FFTW and the libm that gpusim links. Both choose their code by the
    CPU, and they are all that the bits of a CPU run depend on outside gpusim."""
    fftw, libm = linked_library("libfftw3f"), linked_library("libm")
    if not (fftw and libm):
        return None
    digest = hashlib.sha256()
    fftw.fftwf_plan_dft_r2c_3d.restype = fftw.fftwf_alloc_real.restype = ctypes.c_void_p
    for side in (8, 10, 16, 32, 48):
        words = side * side * (side + 2)
        memory = ctypes.c_void_p(fftw.fftwf_alloc_real(ctypes.c_size_t(words)))
        estimate = 1 << 6
        plan = ctypes.c_void_p(fftw.fftwf_plan_dft_r2c_3d(*[side] * 3, memory, memory, estimate))
        values = np.ctypeslib.as_array(ctypes.cast(memory, ctypes.POINTER(ctypes.c_float)), [words])
        values[:] = np.arange(words) ** 2 % 1009
        fftw.fftwf_execute(plan)
        digest.update(values.tobytes())
        fftw.fftwf_destroy_plan(plan)
        fftw.fftwf_free(memory)
    for name in ("exp", "log", "sin", "cos", "erfc", "cbrt"):
        for suffix, real in (("", ctypes.c_double), ("f", ctypes.c_float)):
            function = getattr(libm, name + suffix)
            function.restype = real
            digest.update(np.array([function(real(i / 997)) for i in range(1, 4000)]).tobytes())
    return digest.hexdigest()[:16]


def has_stored_arithmetic(name):
    """Whether the libraries compute as they did then. A sanitized build is not vectorised, and so
    adds up its pairs in another order."""
    ends, _, _ = stored_ends(name)
    return "libasan" not in linked_files() and library_fingerprint() == ends["libraries"]


def assert_has_stored_bits(state_hash, name):
    if has_stored_arithmetic(name):
        ends, _, name = stored_ends(name)
        assert state_hash == ends["state_hash"][name]


def error_of_end(run, name):
    """The largest distance of every eighth particle from where the unbroken run left it, over the
    size of the system."""
    _, arrays, name = stored_ends(name)
    snapshot, expected = read_snapshot(run.snapshots[-1]), arrays[name]
    if snapshot.box:
        return (
            np.abs(separation(snapshot.positions[::8], expected, snapshot.box)).max() / snapshot.box
        )
    size = np.abs(expected - expected.mean(axis=0)).max()
    return np.abs(snapshot.positions[::8] - expected).max() / size
