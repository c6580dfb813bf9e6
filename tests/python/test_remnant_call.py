"""Simulation.remnant()."""

import numpy as np
import pytest

import gpusim
from problems import BOX

CONFIG = {"units.G": 1, "gravity.softening": 1e-4, "time.steps": 0}


def two_systems(device, **keys):
    """A sun with a planet and a comet that leaves; and far off, a lighter binary that passes."""
    x = np.array([[0, 0, 0], [1, 0, 0], [0, 3, 0], [50, 0.5, 0], [50, -0.5, 0]], float)
    v = np.array([[0, 0, 0], [0, 1, 0], [2, 0, 0], [0.25, 0, 1], [-0.25, 0, 1]], float)
    mass = np.array([1, 1e-3, 1e-9, 0.125, 0.125])
    config = CONFIG | {"pipeline.device": device} | keys
    return gpusim.Simulation(config, position=x, velocity=v, mass=mass)


def test_it_finds_the_heavier_system_or_the_chosen_one(device):
    sim = two_systems(device)
    found = sim.remnant()
    assert found["bound"].tolist() == [True, True, False, False, False]
    assert (found["count"], found["mass"]) == (2, pytest.approx(1.001))
    assert found["centre"] == pytest.approx([0, 0, 0], abs=1e-5)

    by_config = two_systems(device, **{"output.bound_id_range": [3, 5]})
    for found in (sim.remnant(ids=np.arange(3, 6), types=1), by_config.remnant()):
        assert found["bound"].tolist() == [False, False, False, True, True]
        assert found["centre"] == pytest.approx([50, 0, 0], abs=1e-4)
        assert found["velocity"] == pytest.approx([0, 0, 1], abs=1e-6)
        assert found["radii"] == pytest.approx([0.5] * 5, abs=1e-4)

    none = sim.remnant(ids=[1, 3])
    assert none["count"] == 0
    assert np.isnan(none["centre"]).all()


@pytest.mark.parametrize(
    "choice", [{"ids": [6]}, {"ids": []}, {"ids": [True]}, {"ids": [-1]}, {"types": [2]}], ids=str
)
def test_a_choice_of_no_particle_is_refused(choice):
    with pytest.raises(gpusim.InputError, match=f"^{next(iter(choice))}: "):
        two_systems("cpu").remnant(**choice)


def test_a_box_has_none():
    with pytest.raises(gpusim.InputError, match="only an isolated system"):
        gpusim.Simulation(BOX).remnant()
