from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _arrays, _config, _core
from ._arrays import Array
from ._config import Config
from ._run import Run, warn


class Model(Run):
    """A generated, comoving `pm` run, as a function of its white noise and its cosmology.

    `config` and `overrides` are as for `Simulation`. What has no adjoint raises `InputError`. Plans
    and buffers are made here, once. Arrays may come from any framework and device, and are taken
    as float32. A pickle holds the config, from which the model is made again.
    """

    _it: _core.Model

    def __init__(self, config: Config, *, overrides: Mapping[str, Any] | None = None) -> None:
        self._it = _core.Model()
        with _config.without_line_numbers():
            self._it.open(*_config.source(config), _config.overrides(overrides))
        self._reversal_error: float | None = None
        warn(self._it.take_warnings(), depth=1)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_it": self._it.recipe()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _it=_core.Model())
        with _config.without_line_numbers():
            self._it.open(None, state["_it"], [])
        self._it.take_warnings()  # The original has given them.

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """`generate.per_side` along each axis."""
        return (self._it.per_side(),) * 3

    @property
    def density_shape(self) -> tuple[int, ...]:
        """`gravity.mesh` along each axis."""
        return (self._it.mesh(),) * 3

    @property
    def parameters(self) -> dict[str, float]:
        """The config's values of those that can be changed and differentiated by."""
        return self._it.parameters()

    @property
    def reversal_error(self) -> float | None:
        """How far the last `vjp`, running backwards, ended from the start: the rms, in cells."""
        return self._reversal_error

    def noise(self) -> Array:
        """The noise of `generate.seed`, from which a `Simulation` of this config starts."""
        noise = self._empty(self.noise_shape)
        self._it.draw_noise(_arrays.view(noise))
        return noise

    def __call__(self, noise: Any, **parameters: float) -> Array:
        """The density contrast at `time.end`, from white noise of unit variance on the lattice.

        Keywords such as `sigma8=0.9` take the place of the config's values, for this call.
        """
        given = self._take(noise, "noise", self.noise_shape)
        contrast = self._empty(self.density_shape)
        self._it.density(given, _arrays.view(contrast), _numbers(parameters))
        return contrast

    def vjp(
        self, noise: Any, cotangent: Any, *, noise_only: bool = False, **parameters: float
    ) -> dict[str, Any]:
        """The derivatives of sum(cotangent * model(noise, **parameters)).

        `"noise"` is an array, and each of `model.parameters` a float, unless `noise_only`. Just
        after a call with the same noise and parameters, it does not run forwards again.
        """
        given = self._take(noise, "noise", self.noise_shape)
        weights = self._take(cotangent, "cotangent", self.density_shape)
        by_noise = self._empty(self.noise_shape)
        by_parameters, self._reversal_error = self._it.vjp(
            given, weights, _arrays.view(by_noise), _numbers(parameters), not noise_only
        )
        warn(self._it.take_warnings(), depth=1)
        return {"noise": by_noise, **by_parameters}

    def __repr__(self) -> str:
        shapes = f"from {self.noise_shape} to {self.density_shape}"
        return f"<gpusim.Model {shapes} on the {self.device.upper()}>"

    def _empty(self, shape: tuple[int, ...]) -> Array:
        return _arrays.empty(shape, np.float32, self.device == "gpu")

    def _take(self, values: Any, name: str, shape: tuple[int, ...]) -> Any:
        array = _arrays.with_shape(_arrays.dense(values, name, np.float32), name, shape)
        return _arrays.view(_arrays.moved(array, self.device == "gpu"))


def _numbers(parameters: Mapping[str, Any]) -> dict[str, float]:
    numbers = {}
    for name, value in parameters.items():
        array = _arrays.with_shape(_arrays.dense(value, name, np.float64), name, ())
        numbers[name] = float(np.asarray(array))
    return numbers
