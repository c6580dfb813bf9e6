"""N-body runs on a GPU or the CPU, and their gradients.

    sim = gpusim.Simulation("run.toml")
    sim.run()
    spectrum = sim.power_spectrum()

    model = gpusim.Model("run.toml")
    delta = model(noise)
    gradients = model.vjp(noise, cotangent)

`gpusim.jax`, `gpusim.torch`, `gpusim.yt`, `gpusim.pynbody` and `gpusim.halotools` import those
packages when they are first used.
"""

import importlib
from types import ModuleType

from . import _cufft  # noqa: F401

# isort: split
from . import _core
from ._arrays import Array, DeviceArray, to_numpy
from ._core import InputError
from ._model import Model
from ._run import GpusimWarning
from ._simulation import Simulation

__version__ = _core.version
__all__ = [
    "Array",
    "DeviceArray",
    "GpusimWarning",
    "InputError",
    "Model",
    "Simulation",
    "to_numpy",
]

GpusimWarning.__module__ = __name__


def __getattr__(name: str) -> ModuleType:
    if name in ("halotools", "jax", "pynbody", "torch", "yt"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module 'gpusim' has no attribute '{name}'")
