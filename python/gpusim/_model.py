from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from . import _arrays, _config, _core
from ._arrays import Array
from ._config import Config
from ._core import InputError
from ._run import Run, warn

PARTICLE_OUTPUTS = ("displacement", "velocity")


class Model(Run):
    """A generated, comoving `pm` run, as a function of its white noise and its cosmology.

    `config` and `overrides` are as for `Simulation`. `outputs` says whether a call gives the final
    density, or the particles at each of `times`. What has no adjoint raises `InputError`. Plans
    and buffers are made here, once. Arrays may come from any framework and device, and are taken
    as float32. A pickle holds the config, from which the model is made again.
    """

    _it: _core.Model
    _of_particles = False

    def __init__(
        self,
        config: Config,
        *,
        outputs: Literal["density", "particles"] = "density",
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        if outputs not in ("density", "particles"):
            raise InputError(f'outputs: it is {outputs!r}, and must be "density" or "particles"')
        self._it, self._of_particles = _core.Model(), outputs == "particles"
        with _config.without_line_numbers():
            self._it.open(*_config.source(config), _config.overrides(overrides), self._of_particles)
        self._reversal_error: float | None = None
        warn(self._it.take_warnings(), depth=1)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_it": self._it.recipe()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _it=_core.Model())
        with _config.without_line_numbers():
            self._it.open(None, state["_it"], [], self._of_particles)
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
    def particles_shape(self) -> tuple[int, ...]:
        """(times, particles, 3). The particles are in the order of the flattened noise."""
        return len(self.times), self._it.per_side() ** 3, 3

    @property
    def outputs(self) -> Literal["density", "particles"]:
        """What a call gives."""
        return "particles" if self._of_particles else "density"

    @property
    def times(self) -> tuple[float, ...]:
        """The outputs' scale factors, ascending: `output.times` for particles, and `time.end`."""
        return tuple(self._it.times())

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

    def __call__(self, noise: Any, **parameters: float) -> Any:
        """The density contrast at `time.end`, from white noise of unit variance on the lattice.

        For particles, a dict of "displacement", from the lattice site, and the peculiar "velocity".
        Keywords such as `sigma8=0.9` take the place of the config's values, for this call.
        """
        outputs = [self._empty(shape) for shape in self._shapes]
        self._forward(noise, parameters, outputs)
        return self._packed(outputs)

    def vjp(
        self, noise: Any, cotangent: Any, *, noise_only: bool = False, **parameters: float
    ) -> dict[str, Any]:
        """The derivatives of sum(cotangent * model(noise, **parameters)).

        For particles, the cotangent is a dict like the result, and what it leaves out is zero.
        `"noise"` is an array, and each of `model.parameters` a float, unless `noise_only`. Just
        after a call with the same noise and parameters, it does not run forwards again.
        """
        by_noise = self._empty(self.noise_shape)
        by = self._backward(noise, parameters, self._unpacked(cotangent), by_noise, noise_only)
        return {"noise": by_noise, **by}

    def __repr__(self) -> str:
        shapes = f"from {self.noise_shape} to {self.outputs} {self._shapes[0]}"
        return f"<gpusim.Model {shapes} on the {self.device.upper()}>"

    # The wrappers share what follows. They have the outputs as a list, and bring their own arrays
    # for results, which must be dense and of float32, on either device.

    @property
    def _shapes(self) -> list[tuple[int, ...]]:
        return [self.particles_shape] * 2 if self._of_particles else [self.density_shape]

    def _packed(self, outputs: Sequence[Any]) -> Any:
        return (
            dict(zip(PARTICLE_OUTPUTS, outputs, strict=True)) if self._of_particles else outputs[0]
        )

    def _forward(self, noise: Any, parameters: Mapping[str, Any], outputs: Sequence[Array]) -> None:
        given = self._take(noise, "noise", self.noise_shape)
        with self._filling(outputs) as views:
            self._it.forward(given, views, _numbers(parameters))

    def _backward(
        self,
        noise: Any,
        parameters: Mapping[str, Any],
        cotangents: Sequence[Any],
        by_noise: Array,
        noise_only: bool,
    ) -> dict[str, float]:
        """A cotangent of particles may be None."""
        given = self._take(noise, "noise", self.noise_shape)
        if self._of_particles:
            weights = [
                None
                if each is None
                else self._take(each, f'cotangent["{name}"]', self.particles_shape)
                for name, each in self._packed(cotangents).items()
            ]
        else:
            weights = [self._take(cotangents[0], "cotangent", self.density_shape)]
        with self._filling([by_noise]) as (view,):
            by_parameters, self._reversal_error = self._it.vjp(
                given, weights, view, _numbers(parameters), not noise_only
            )
        warn(self._it.take_warnings(), depth=2)
        return by_parameters

    def _unpacked(self, cotangent: Any) -> list[Any]:
        if not self._of_particles:
            if isinstance(cotangent, Mapping):
                raise InputError('cotangent: a dict needs a model with outputs="particles"')
            return [cotangent]
        if not isinstance(cotangent, Mapping):
            raise InputError('cotangent: it must be a dict of "displacement", "velocity" or both')
        for name in cotangent:
            if name not in PARTICLE_OUTPUTS:
                raise InputError(f'cotangent: {name!r} is neither "displacement" nor "velocity"')
        return [cotangent.get(name) for name in PARTICLE_OUTPUTS]

    @contextmanager
    def _filling(self, results: Sequence[Array]) -> Iterator[list[Any]]:
        """Views on the model's device, whose values end up in the results."""
        on_gpu = self.device == "gpu"
        own = [a if _arrays.is_on_gpu(a) == on_gpu else self._empty(a.shape) for a in results]
        yield [_arrays.view(each) for each in own]
        for result, each in zip(results, own, strict=True):
            if each is not result:
                _core.copy(_arrays.view(result), _arrays.view(each))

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
