"""Every script in examples/python, in its quick form."""

import os
import re
import subprocess
import sys

import pytest

import gpusim
from runner import ROOT

# What each must show, besides ending well.
CHECKS = {
    "box": lambda text, folder: (folder / "box.png").stat().st_size > 10_000,
    "cluster": lambda text, folder: abs(number("energy changed by", text)) < 1e-3,
    "layouts": lambda text, folder: len(set(re.findall(r"\b[0-9a-f]{16}\b", text))) == 1,
    "recover": lambda text, folder: number("on linear scales:", text) > 0.95,
    "tracers": lambda text, folder: min(number(each, text) for each in ("field:", "TreePM:")) > 0.9,
}


def number(after, text):
    return float(re.search(rf"{after} (\S+)", text)[1])


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("examples/python/*.py")))
def test_an_example_runs(name, tmp_path):
    script = ROOT / f"examples/python/{name}.py"
    for package in re.findall(r"^import (pandas|jax)\b", script.read_text(), re.MULTILINE):
        pytest.importorskip(package)
    paths = [os.path.dirname(gpusim.__path__[0]), os.environ.get("PYTHONPATH", "")]
    done = subprocess.run(
        [sys.executable, script, "--quick"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert name not in CHECKS or CHECKS[name](done.stdout, tmp_path), done.stdout
