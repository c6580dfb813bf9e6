"""What a simulation and a model have in common."""

import tomllib
import warnings
from collections.abc import Iterable
from typing import Any, Literal

from . import _core

STAGE_COLUMNS = (
    "name",
    "variant",
    "in_loop",
    "calls",
    "total_ms",
    "median_ms",
    "noise_ms",
    "bytes",
    "gb_per_s",
)


class GpusimWarning(UserWarning):
    """A warning of the command line's: the result may not be what was meant."""


def warn(texts: Iterable[str], depth: int) -> None:
    """At the line that lies `depth` calls above the caller."""
    for text in texts:
        warnings.warn(text, GpusimWarning, stacklevel=depth + 2)


class Run:
    _it: _core.Simulation | _core.Model

    @property
    def device(self) -> Literal["gpu", "cpu"]:
        """Where it runs, and where the arrays that it returns lie."""
        return "gpu" if self._it.is_on_gpu() else "cpu"

    @property
    def config(self) -> dict[str, Any]:
        """A copy of the config, with every default filled in."""
        return tomllib.loads(self._it.toml())

    @property
    def log(self) -> str:
        """What the command line would have printed: what was assumed, and the warnings."""
        return self._it.log()

    @property
    def timings(self) -> list[dict[str, Any]]:
        """A row for each stage so far, as in timings.json: `pandas.DataFrame(sim.timings)`."""
        stages = self._it.timings().stages
        return [{column: getattr(stage, column) for column in STAGE_COLUMNS} for stage in stages]

    @property
    def peak_bytes(self) -> int:
        """The most that it has held on its device, without the arrays given and returned."""
        return self._it.timings().peak_bytes
