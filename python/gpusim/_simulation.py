import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _config, _core, _quantities
from ._arrays import Array, DeviceArray
from ._config import Config
from ._core import InputError
from ._progress import progress_bar
from ._run import Run, warn

PROPERTIES = ("position", "velocity", "acceleration", "potential")  # In the C++ enum's order.
Property = Literal["position", "velocity", "acceleration", "potential"]
T = TypeVar("T")


class Simulation(Run):
    """Particles that evolve under gravity. It writes no file.

    `config` is a path, or a dict of the same tables. `overrides` are as `--set` takes them:
    `{"time.steps": 10}`. The particles are the config's, or else `position`, of shape (n, 3), with
    `velocity` likewise and `mass` as n numbers or one. Those may come from NumPy, CuPy, PyTorch
    or JAX, are in the config's units, and are copied. So is `noise`, a cube of white noise in the
    place of `generate.noise`.

    Arrays and keys may be astropy's quantities. What is read then has units too, unless
    `quantities` is false; if it is true, it has them in any case.

    Times are scale factors in a comoving run. Bad input raises `InputError`.
    """

    _it: _core.Simulation

    def __init__(
        self,
        config: Config,
        position: Any = None,
        velocity: Any = None,
        mass: Any = None,
        *,
        noise: Any = None,
        overrides: Mapping[str, Any] | None = None,
        quantities: bool | None = None,
    ) -> None:
        arrays = {"position": position, "velocity": velocity, "mass": mass}
        config, overrides, arrays, units = _quantities.without_quantities(config, overrides, arrays)
        x, v, m = map(_arrays.view, _particle_arrays(**arrays))
        if noise is not None and x is not None:
            raise InputError("noise: the particles are given as arrays; leave one of the two out")
        cube = None if noise is None else _noise_cube(noise)
        self._it = _core.Simulation()
        with _config.without_line_numbers():
            self._it.open(*_config.source(config), _config.overrides(overrides), x, v, m, cube)
        gives_units = units is not None if quantities is None else quantities
        self._units = _quantities.units_of_run(self.config) if gives_units else None
        self._needs_units = gives_units and units is not None and not units.are_stated
        self._end: float = self.config["time"].get("end", self._it.time())
        self._warned: set[str] = set()
        self._warn()

    def step(self) -> None:
        """Takes one step. At the end it raises `InputError`."""
        self._it.step()
        self._warn()

    def advance_to(self, time: float, *, progress: bool | None = None) -> None:
        """Goes to a time up to `time.end`. As an output time does, it splits the step there.

        After Ctrl-C the run stands between two steps, and can be read and go on. A long run shows
        a bar in a terminal or a notebook, or as `progress` says.
        """
        time = float(self._plain(time, "time", "time"))
        with progress_bar(self._it.time(), time, progress) as show:
            self._it.advance(time, show)
        self._warn()

    def run(self, *, progress: bool | None = None) -> None:
        """Goes to `time.end`, with the command line's `state_hash`. See `advance_to`."""
        with progress_bar(self._it.time(), self._end, progress) as show:
            self._it.advance(None, show)
        self._warn()

    @property
    def time(self) -> float:
        """Of all that can be read."""
        return self._attached(self._it.time(), "time")

    @property
    def steps(self) -> int:
        """How many have been taken."""
        return self._it.steps()

    @property
    def done(self) -> bool:
        """Whether it has reached `time.end`."""
        return self._it.is_done()

    @property
    def count(self) -> int:
        """Of the particles."""
        return self._it.count()

    def read(self, property: Property, dtype: DTypeLike = np.float64) -> Array:
        """A new array, in the input's order and units. Reading changes no bit of the run."""
        if property not in PROPERTIES:
            raise InputError(f"property: {property!r} is not one of {', '.join(PROPERTIES)}")
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise InputError(f"dtype: {np.dtype(dtype)} is neither float32 nor float64")
        shape = (self.count,) if property == "potential" else (self.count, 3)
        values = _arrays.empty(shape, dtype, self.device == "gpu")
        self._it.read(PROPERTIES.index(property), _arrays.view(values))
        return self._attached(values, "length" if property == "position" else property)

    @property
    def position(self) -> Array:
        """Of shape (n, 3); comoving in a comoving run."""
        return self.read("position")

    @property
    def velocity(self) -> Array:
        """Of shape (n, 3), at the time of the positions; peculiar in a comoving run."""
        return self.read("velocity")

    @property
    def mass(self) -> NDArray[np.float64]:
        """Of shape (n,), on the host. Those of a zoom or a galaxy differ."""
        return self._attached(np.asarray(self._it.masses()), "mass")

    @property
    def acceleration(self) -> Array:
        """Of shape (n, 3); peculiar in a comoving run."""
        return self.read("acceleration")

    @property
    def potential(self) -> Array:
        """Of shape (n,), without each particle's own term."""
        return self.read("potential")

    def density(
        self,
        mesh: int | None = None,
        *,
        size: float | None = None,
        centre: Sequence[float] | None = None,
    ) -> Array:
        """The comoving mass density on `mesh`^3 nodes, as in a snapshot's `density` field.

        The default is gravity's mesh, or else 128. In an isolated run the nodes are the centres of
        the cells of a cube, of that `size` and `centre`, and the mass outside is left out.
        """
        side = operator.index(self.config["gravity"].get("mesh", 128) if mesh is None else mesh)
        if not 2 <= side <= 4096:
            raise InputError(f"mesh: {side} is not from 2 to 4096")
        size, centre = self._plain(size, "length", "size"), self._plain(centre, "length", "centre")
        if centre is not None and len(centre) != 3:
            raise InputError(f"centre: it has {len(centre)} coordinates, not 3")
        values = _arrays.empty((side,) * 3, np.float32, self.device == "gpu")
        self._it.density(
            size, None if centre is None else [*map(float, centre)], _arrays.view(values)
        )
        return self._attached(values, "density")

    def power_spectrum(
        self, mesh: int | None = None, *, multipoles: bool | None = None
    ) -> dict[str, NDArray[Any]]:
        """The columns of power_000.csv, on the host: `k`, `power`, `modes`, `error` and `trusted`.

        With `multipoles` also `monopole`, `quadrupole` and `hexadecapole`, and with massive
        neutrinos `matter_power`.
        """
        side = None if mesh is None else operator.index(mesh)
        found = self._it.power_spectrum(side, multipoles)
        order = "k power modes monopole quadrupole hexadecapole error trusted matter_power"
        types = {"modes": np.int64, "trusted": np.bool_}
        return {n: np.array(found[n], types.get(n, float)) for n in order.split() if n in found}

    def halos(
        self,
        linking_length: float | None = None,
        min_members: int | None = None,
        *,
        masses: bool | None = None,
        subhalos: bool | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Friends-of-friends halos, longest first, on the host and as in halos_000.hdf5.

        The keys are `GroupLen`, `GroupMass`, `GroupPos` and `GroupVel`. `masses` adds
        `GroupPosMinPot`, `Group_M_Crit200` and their kin, and `subhalos` adds `SubhaloMass` and its
        kin. The defaults are those of the config's [output].
        """
        return self._it.halos(linking_length, min_members, masses, subhalos)

    def remnant(
        self, *, types: ArrayLike | None = None, ids: ArrayLike | None = None
    ) -> dict[str, Any]:
        """The most massive clump of an isolated system that its own gravity binds, on the host.

        It is sought among the particles of these `types` and `ids`, or else as the config's
        [output] says. The keys are `mass`, `count`, `centre` (the density's peak), `velocity`,
        `radii` (of 10, 25, 50, 75 and 90 % of the mass) and `bound`, a flag for each particle.
        Where nothing is bound, the three vectors are NaN.
        """
        mass, count, centre, velocity, radii, bound = self._it.remnant(
            _whole_numbers(types, "types", 255), _whole_numbers(ids, "ids", 2**64 - 1)
        )
        vectors = {"centre": centre, "velocity": velocity, "radii": radii}
        found = {
            name: self._attached(
                np.where(count > 0, each, np.nan), "velocity" if name == "velocity" else "length"
            )
            for name, each in vectors.items()
        }
        return (
            {"mass": self._attached(mass, "mass"), "count": count}
            | found
            | {"bound": bound.view(np.bool_)}
        )

    def lightcone(self) -> dict[str, Any]:
        """All that has crossed the config's [lightcone] so far, on the host.

        The keys are the datasets of lightcone.hdf5 and maps.hdf5: `Coordinates`, `Velocities`,
        `Ascale`, `Masses` and `ParticleIDs`; `Mass`, `ShellEdges` and `Convergence`; and
        `BoxEdges`, `BoxObservers` and `BoxRotations`. Under `lightcone.halos`, `Halo` is a
        dictionary of that group's datasets.
        """
        return self._it.lightcone()

    def merger_trees(self) -> dict[str, NDArray[Any]]:
        """The trees of `output.merger_trees` so far, on the host and in the units of trees.hdf5.

        The keys are the datasets of its /TreeHalos, with `Time` and `Redshift` for each `SnapNum`,
        and `Length` and `StartOffset` for each tree.
        """
        return self._it.merger_trees()

    @property
    def state_hash(self) -> str:
        """Of the particles as they are stored. At the end, it is that of timings.json."""
        return f"{self._it.state_hash():016x}"

    @property
    def loop_ms(self) -> float:
        """The time of the steps so far, without what lay between them."""
        return self._it.timings().loop_ms

    @property
    def warnings(self) -> list[str]:
        """Every warning so far. Each has been raised once, as a `GpusimWarning`."""
        return self._it.warnings()

    @property
    def failed_checks(self) -> list[str]:
        """Those of the warnings for which the command line would exit with status 4."""
        return self._it.failed_checks()

    def __repr__(self) -> str:
        where = f"on the {self.device.upper()}, at time {self.time:g}"
        return f"<gpusim.Simulation of {self.count} particles {where}>"

    def _plain(self, value: T, kind: str, name: str) -> T:
        if self._needs_units:
            _quantities.require_unit(value, name)
        if not _quantities.has_unit(value):
            return value
        return cast(T, _quantities.units_of_run(self.config).plain(value, kind, name))

    def _attached(self, values: T, kind: str) -> T:
        return values if self._units is None else cast(T, self._units.attached(values, kind))

    def _warn(self) -> None:
        news = [text for text in self._it.warnings() if text not in self._warned]
        self._warned.update(news)
        warn(news, depth=2)


def _whole_numbers(values: ArrayLike | None, name: str, most: int) -> list[int] | None:
    if values is None:
        return None
    numbers: list[int] = np.ravel(values).tolist()
    if not all(type(number) is int and 0 <= number <= most for number in numbers):
        raise InputError(f"{name}: they must be whole numbers from 0 to {most}")
    return numbers


def _noise_cube(noise: Any) -> NDArray[Any]:
    cube = _arrays.to_numpy(_arrays.dense(noise, "noise", np.float32))
    if cube.ndim != 3 or len(set(cube.shape)) > 1 or cube.size == 0:
        raise InputError(f"noise: its shape is {cube.shape}, and must be a cube's")
    return cube


def _particle_arrays(position: Any, velocity: Any, mass: Any) -> list[Array | None]:
    """All on the device of the positions."""
    if position is None:
        if velocity is not None or mass is not None:
            raise InputError("arrays: position: missing")
        return [None] * 3
    x = _arrays.dense(position, "arrays: position")
    if len(x.shape) != 2 or x.shape[1] != 3:
        raise InputError(f"arrays: position: its shape is {x.shape}, and must be (n, 3)")

    def beside(values: Any, name: str, shape: tuple[int, ...]) -> Array | None:
        if values is None:
            return None
        array = _arrays.dense(values, f"arrays: {name}")
        if name == "mass" and array.shape == ():
            array = np.full(shape, np.asarray(array))
        array = _arrays.with_shape(array, f"arrays: {name}", shape)
        return _arrays.moved(array, isinstance(x, DeviceArray))

    return [x, beside(velocity, "velocity", x.shape), beside(mass, "mass", x.shape[:1])]
