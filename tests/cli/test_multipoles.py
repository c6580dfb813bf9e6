"""The multipoles of the spectrum in redshift space."""

import numpy as np
import pytest
from scipy.special import eval_legendre

from particles import read_snapshot
from reference_cosmology import LCDM

BOX = LCDM.config() | {"generate.fixed": True, "output.multipoles": True, "time.steps": 5}
BOX |= {"time.integrator": "bullfrog"}
NAMES = {0: "monopole", 2: "quadrupole", 4: "hexadecapole"}


def read_spectrum(run):
    return np.genfromtxt(run.out / "power_000.csv", delimiter=",", names=True)


def modes_of(shell):
    modes = np.indices((2 * shell + 1,) * 3).reshape(3, -1).T - shell
    modes = modes[np.rint(np.linalg.norm(modes, axis=1)) == shell]
    return modes, modes[:, 2] / np.linalg.norm(modes, axis=1)


def test_linear_scales_follow_kaiser(gpusim, device):
    config = BOX | {"generate.per_side": 64, "box.size": 8000, "time.end": 0.5}
    # The same power in every mode of a shell.
    (gpusim.folder / "flat.txt").write_text("".join(f"{k} 3000\n" for k in np.logspace(-4, 1, 99)))
    config |= {"generate.spectrum": "flat.txt"}
    run = gpusim.run(config | {"pipeline.device": device})
    table, growth = read_spectrum(run)[3:10], LCDM.growth(0.5)
    rate = growth.first_rate / growth.first
    for order, name in NAMES.items():
        # A shell's few directions are not the whole sphere's.
        expected = [
            (2 * order + 1) * np.mean((1 + rate * mu**2) ** 2 * eval_legendre(order, mu))
            for _, mu in map(modes_of, range(4, 11))
        ]
        ratio = np.dot(table[name] / table["power"], table["modes"]) / np.dot(
            expected, table["modes"]
        )
        print(f"{name}: {ratio:.4f}")
        assert ratio == pytest.approx(1, abs=0.03)
    assert "Kaiser" in (run.out / "report.html").read_text()


def test_they_are_the_sums_over_the_displaced_particles(gpusim, device):
    config = BOX | {"generate.per_side": 17, "box.size": 40, "output.power_mesh": 64}
    run = gpusim.run(config | {"pipeline.device": device, "time.end": 0.7})
    snapshot, table = read_snapshot(run.snapshots[0]), read_spectrum(run)
    seen = snapshot.positions + [0, 0, 1] * snapshot.velocities / (0.7 * LCDM.hubble(0.7))
    for shell in (1, 3, 7):
        modes, mu = modes_of(shell)
        power = 40**3 * np.abs(np.exp(2j * np.pi / 40 * modes @ seen.T).mean(axis=1)) ** 2
        for order, name in NAMES.items():
            expected = (2 * order + 1) * np.mean(power * eval_legendre(order, mu))
            assert table[name][shell - 1] == pytest.approx(expected, abs=2e-3 * power.mean())


def test_they_leave_the_real_spectrum_alone_under_any_layout(gpusim, device):
    config = BOX | {"generate.per_side": 16, "box.size": 50, "pipeline.device": device}
    table = read_spectrum(gpusim.run(config))
    plain = gpusim.run(config | {"output.multipoles": None, "output.power_spectrum": True})
    np.testing.assert_array_equal(read_spectrum(plain)["power"], table["power"])
    other = gpusim.run(config | {"pipeline.layout": "float4", "pipeline.order": "random"})
    np.testing.assert_array_equal(read_spectrum(other), table)


def test_several_ranks_measure_the_same(gpusim, spread):
    config = BOX | {"generate.per_side": 16, "box.size": 100, "pipeline.device": spread[0]}
    one, several = (read_spectrum(gpusim.run(config, ranks=n)) for n in (None, spread[1]))
    for name in NAMES.values():
        assert np.abs((several[name] - one[name]) / one["monopole"]).max() < 1e-3
