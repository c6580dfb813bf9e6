"""tools/check-package tries a whole install."""

import ast
import shutil
import subprocess

import pytest

from gpusim import _core
from runner import ROOT


@pytest.mark.skipif(not shutil.which("cmake"), reason="it needs CMake")
def test_missing_libraries_are_named_with_the_line_that_installs_them(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("HDF5", "fmt")]
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, *hidden], capture_output=True, text=True
    )
    assert done.returncode != 0
    assert "apt-get install libhdf5-dev libfmt-dev" in done.stderr
    assert "conda install -c conda-forge hdf5 fmt" in done.stderr


def test_the_stub_names_what_the_module_has():
    def names(scope):
        return {node.target.id if isinstance(node, ast.AnnAssign) else node.name for node in scope}

    def public(thing):
        return {name for name in vars(thing) if not name.startswith("_")}

    stub = ast.parse((ROOT / "python/gpusim/_core.pyi").read_text()).body
    assert names(n for n in stub if not isinstance(n, ast.ImportFrom)) == public(_core) | {"View"}
    for node in stub:
        if isinstance(node, ast.ClassDef) and not node.bases:
            assert names(node.body) == public(getattr(_core, node.name))


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("nvcc")), reason="it needs nvcc")
def test_a_card_that_nvcc_does_not_know_is_named(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-DCMAKE_CUDA_ARCHITECTURES=30"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert "cannot build for the GPU sm_30" in " ".join(done.stderr.split())
