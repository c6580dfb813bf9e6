"""Halo catalogues in yt, with the right unit on every field.

`yt.load` gives all of a catalogue's velocities one unit and all its lengths another, although
GADGET-4's conventions differ between them by powers of a. Here each dataset's attributes decide.
"""

import os
from functools import cached_property
from typing import Any

import h5py
import numpy as np
from yt.frontends.gadget_fof.api import GadgetFOFDataset, GadgetFOFHaloDataset
from yt.utilities.cosmology import Cosmology

from ._catalogue import read_datasets

__all__ = ["load"]


def load(path: str | os.PathLike[str]) -> GadgetFOFDataset:
    """Opens `halos_000.hdf5` and the like, with the particle types "Group" and "Subhalo"."""
    return _Catalogue(os.fspath(path))


class _Catalogue(GadgetFOFDataset):
    @classmethod
    def _is_valid(cls, *args: Any, **kwargs: Any) -> bool:
        return False  # yt.load stays as it is.

    def _parse_parameter_file(self) -> None:
        with h5py.File(self.parameter_filename) as file:
            datasets = read_datasets(file)
            self.parameters = dict(file["Parameters"].attrs) | dict(file["Header"].attrs)
            self.cosmological_simulation = int(self.parameters["ComovingIntegrationOn"])
            for (table, name), (dataset, powers) in datasets.items():
                # In a comoving run, code_length holds one factor of a.
                a = powers.a - powers.length * self.cosmological_simulation
                factors = {"code_length": powers.length, "code_mass": powers.mass}
                factors |= {"code_velocity": powers.velocity, "a": a}
                unit = "*".join(f"{base}**({power:g})" for base, power in factors.items() if power)
                columns = (
                    [f"{name}_{i}" for i in range(dataset.shape[-1])]
                    if dataset.ndim > 1
                    else [name]
                )
                self.field_units.update({(table, column): unit for column in columns})

        self.dimensionality = 3
        self.refine_by = 2
        self.domain_left_edge = np.zeros(3)
        self.domain_right_edge = np.full(3, self.parameters["BoxSize"])
        self.domain_dimensions = np.ones(3, "int32")
        self._periodicity = (True, True, True)
        self.filename_template = self.parameter_filename.replace("%", "%%")
        self.file_count = 1
        self.particle_types = self.particle_types_raw = ("Group", "Subhalo")
        self.current_redshift = self.parameters["Redshift"]
        self.hubble_constant = self.parameters["HubbleParam"]
        self.omega_matter = self.parameters["Omega0"]
        self.omega_lambda = self.parameters["OmegaLambda"]
        self.current_time = self.parameters["Time"]
        if self.cosmological_simulation:
            self.current_time = self._expansion().t_from_z(self.current_redshift)

    def _expansion(self) -> Cosmology:
        """yt has no massive neutrinos, so they count as matter."""
        matter = self.omega_matter + self.parameters["OmegaNeutrinos"]
        radiation = self.parameters["OmegaRadiation"]
        return Cosmology(
            hubble_constant=self.hubble_constant,
            omega_matter=matter,
            omega_lambda=self.omega_lambda,
            omega_radiation=radiation,
            omega_curvature=1 - matter - self.omega_lambda - radiation,
            use_dark_factor=True,
            w_0=self.parameters["W0"],
            w_a=self.parameters["Wa"],
        )

    def setup_cosmology(self) -> None:
        super().setup_cosmology()
        if self.cosmological_simulation:
            self.cosmology = self._expansion()
            self.critical_density = self.cosmology.critical_density(self.current_redshift)

    def _set_code_unit_attributes(self) -> None:
        length, mass = ("cmcm/h", "g/h") if self.cosmological_simulation else ("cm", "g")
        self.length_unit = self.quan(self.parameters["UnitLength_in_cm"], length)
        self.mass_unit = self.quan(self.parameters["UnitMass_in_g"], mass)
        self.velocity_unit = self.quan(self.parameters["UnitVelocity_in_cm_per_s"], "cm/s")
        self.time_unit = (self.length_unit / self.velocity_unit).to("s")

    @cached_property
    def _halos_ds(self) -> GadgetFOFHaloDataset:
        """What `halo()` reads from."""
        halos = GadgetFOFHaloDataset(self)
        halos.field_units.update(self.field_units)
        return halos
