"""A Simulation from the caller's noise."""

import numpy as np
import pytest

import gpusim
from problems import BOX, relative_error, white_noise


def test_an_array_gives_the_state_hash_of_its_file(program, device):
    config = BOX | {"pipeline.device": device, "generate.f_nl": 100}
    noise = white_noise((8, 8, 8)).T
    np.save(program.folder / "noise.npy", noise)
    sim = gpusim.Simulation(config, noise=noise)
    sim.run()
    assert sim.state_hash == program.run(config | {"generate.noise": "noise.npy"}).state_hash


def test_a_models_noise_gives_its_seeds_particles(device):
    config = BOX | {"pipeline.device": device}
    noise = gpusim.Model(config).noise()
    unseeded = {key: value for key, value in config.items() if not key.startswith("generate.")}
    found, expected = gpusim.Simulation(unseeded, noise=noise), gpusim.Simulation(config)
    assert relative_error(found.velocity, np.asarray(expected.velocity)) < 1e-5


def test_a_zoom_gives_its_masses(program):
    halos = {"output.halos": True, "output.min_members": 2, "output.linking_length": 0.4}
    parent = program.run(BOX | halos | {"box.size": 32}).out
    sim = gpusim.Simulation({"zoom.parent": parent, "zoom.refine": 2, "time.steps": 0})
    finest = 27.7495 * BOX["cosmology.omega_m"]
    assert np.unique(sim.mass) == pytest.approx([finest, 8 * finest], rel=1e-4)
    assert sim.mass.sum() == pytest.approx(32**3 * finest, rel=1e-4)


@pytest.mark.parametrize(
    ("noise", "words"),
    [
        (white_noise((16, 16)), "shape"),
        (white_noise((4, 16, 8)), "shape"),
        (np.full((16, 16, 16), np.inf), "finite"),
        (np.zeros((16, 16, 16)), "variance"),
    ],
)
def test_bad_noise_is_refused(noise, words):
    with pytest.raises(gpusim.InputError, match=f"noise: .*{words}"):
        gpusim.Simulation(BOX, noise=noise)
