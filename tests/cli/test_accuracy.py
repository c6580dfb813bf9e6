"""[accuracy], and the errors that power_*.csv states, against runs with more particles."""

import re
import tomllib

import numpy as np
import pytest

BOX = {
    "generate.per_side": 16,
    "generate.fixed": True,
    "box.size": 128,
    "cosmology.omega_m": 0.3,
    "output.snapshots": False,
    "output.power_spectrum": True,
}
WANTED = {"accuracy.power": 0.02, "accuracy.k": 0.12}
LARGE = BOX | {"generate.per_side": 256, "box.size": 256}
CONVERGED = {"generate.per_side": 48, "gravity.mesh": 96, "time.steps": 12, "time.start": 0.01}


def spectra(run):
    return [np.genfromtxt(f, delimiter=",", names=True) for f in sorted(run.out.glob("power_*"))]


def plan_of(gpusim, config):
    """What a dry run chooses, and all that it prints."""
    run = gpusim.run(config, "--dry-run", "--gpu-memory", 80)
    chosen = tomllib.loads("\n".join(re.findall(r"chose (\S+ = [^:]+):", run.stderr)))
    flat = {f"{table}.{key}": value for table in chosen for key, value in chosen[table].items()}
    return flat, run.stdout


def table(gpusim, power):
    k = np.geomspace(1e-4, 1e3, 400)
    np.savetxt(gpusim.folder / "table.txt", np.c_[k, power(k)])
    return {"generate.spectrum": "table.txt", "generate.normalise": True}


def warm(k):
    q = k / 0.17
    cold = np.log(1 + 2.34 * q) / (2.34 * q) / (1 + 3.89 * q + (16.1 * q) ** 2) ** 0.25
    return k**0.96 * (cold / (1 + (5.46 * q) ** 3 + (6.71 * q) ** 4) ** 0.1) ** 2 / (1 + k**2) ** 9


UNIVERSES = {
    "cold": lambda gpusim: {},
    "white_noise": lambda gpusim: (
        table(gpusim, np.ones_like) | {"cosmology.omega_m": 1, "cosmology.sigma8": 0.4}
    ),
    "warm": lambda gpusim: table(gpusim, warm),
    "neutrinos": lambda gpusim: {"cosmology.m_nu": [0.33] * 3, "box.size": 200},
}


@pytest.mark.parametrize("universe", UNIVERSES)
def test_a_stated_accuracy_is_met_and_no_row_is_worse_than_it_says(gpusim, device, universe):
    config = BOX | UNIVERSES[universe](gpusim) | {"output.times": [0.3], "pipeline.device": device}
    power = 0.1 if universe == "white_noise" else 0.02  # It has most power beyond any lattice.
    wanted = {"accuracy.power": power, "accuracy.k": 0.12 * 128 / config["box.size"]}
    run, truth = gpusim.run(config | wanted), gpusim.run(config | CONVERGED)
    for rows, true_rows in zip(spectra(run), spectra(truth), strict=True):
        error = np.abs(rows["power"] / true_rows["power"][: len(rows)] - 1)
        asked = rows["k"] <= wanted["accuracy.k"]
        assert asked.sum() == 2
        assert np.all(rows["error"][asked] <= power)
        assert np.all(error <= rows["error"])
        assert np.array_equal(rows["trusted"], rows["error"] <= max(power, 0.05))
        assert not rows["trusted"][rows["k"] > np.pi * 16 / config["box.size"]].any()


def test_old_readers_find_their_columns_where_they_were(gpusim):
    config = BOX | {"time.steps": 0, "output.multipoles": True, "cosmology.m_nu": [0.3]}
    (rows,) = spectra(gpusim.run(config))
    names = "k power modes monopole quadrupole hexadecapole error trusted matter_power"
    assert rows.dtype.names[:9] == tuple(names.split())
    # So early the neutrinos are smooth on these scales.
    share = 0.3 / (0.3 + 0.3 / 93.14 / 0.7**2)
    assert rows["matter_power"][4:] / rows["power"][4:] == pytest.approx(share**2, rel=3e-3)


def test_a_file_that_is_only_analysed_states_no_error(gpusim):
    config = {"input.file": gpusim.generate(BOX), "time.steps": 0, "output.power_spectrum": True}
    (rows,) = spectra(gpusim.run(config))
    assert np.isnan(rows["error"]).all()
    assert np.array_equal(rows["trusted"], rows["k"] <= np.pi * 16 / 128)


def test_a_tighter_accuracy_takes_a_dearer_plan(gpusim):
    seconds = []
    for power, k in ((0.05, 0.3), (0.01, 0.3), (0.01, 1), (0.01, 1.4)):
        _, text = plan_of(gpusim, LARGE | {"accuracy.power": power, "accuracy.k": k})
        seconds.append(float(re.search(r"about (\S+) s on one H100", text)[1]))
        assert float(re.search(rf"to {100 * power:g}% up to k = ([\d.]+)", text)[1]) >= k
    assert seconds == sorted(set(seconds))


def test_large_scales_take_a_mesh_and_halos_a_tree(gpusim):
    wanted = {"accuracy.power": 0.01, "accuracy.k": 1}
    assert plan_of(gpusim, LARGE | wanted)[0]["gravity.method"] == "pm"
    chosen, text = plan_of(gpusim, LARGE | {"accuracy.halo_members": 300})
    assert chosen["gravity.method"] == "treepm"
    assert "spherical masses" in text
    chosen, _ = plan_of(gpusim, LARGE | wanted | {"output.halos": True})
    assert chosen["gravity.softening"] <= 0.04
    assert chosen["time.accuracy"] <= 0.025


def test_a_planned_tree_passes_its_own_checks(gpusim, device):
    config = BOX | {"box.size": 20, "accuracy.halo_members": 1000, "pipeline.device": device}
    run = gpusim.run(config | {"generate.per_side": 24, "time.end": 0.5})
    assert "gravity.tolerance = 0.014" in run.stderr
    assert run.timings["warnings"] == []


def test_keys_that_are_given_stay(gpusim):
    config = LARGE | {"accuracy.power": 0.01, "accuracy.k": 0.5, "gravity.mesh": 1024}
    chosen, text = plan_of(gpusim, config | {"gravity.method": "pm"})
    assert "mesh 1024^3" in text
    assert "time.steps" in chosen
    refusal = gpusim.run(config | {"gravity.method": "pm", "time.steps": 5}, status=2)
    assert "time.steps" in refusal.error
    assert not refusal.out.exists()


def test_too_few_particles_are_told_how_many_would_do(gpusim):
    config = BOX | {"accuracy.power": 0.01, "accuracy.k": 0.5}
    side = int(re.search(r"generate.per_side = (\d+) would", gpusim.run(config, status=2).error)[1])
    plan_of(gpusim, config | {"generate.per_side": side})
    assert plan_of(gpusim, config | {"generate.per_side": None})[0]["generate.per_side"] >= side


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"accuracy.power": 1e-4, "accuracy.k": 0.3}, "not even"),
        ({"accuracy.power": 0.01, "accuracy.k": 0.1}, "longest wave"),
        ({"accuracy.halo_members": 20}, "accuracy.halo_members = "),
        ({"accuracy.power": 0.01}, "accuracy.k: missing"),
        ({"accuracy.halo_members": 300, "generate.per_side": None}, "per_side: missing"),
        (WANTED | {"generate.per_side": 4}, "only for a comoving run of at least"),
    ],
)
def test_what_cannot_be_met_is_refused(gpusim, changes, words):
    assert words in gpusim.run(BOX | {"box.size": 32} | changes, status=2).error


def test_a_file_with_another_spectrum_is_not_vouched_for(gpusim):
    file = gpusim.generate(BOX | {"cosmology.sigma8": 0.3, "output.format": "arrays"})
    config = {"input.file": file, "cosmology.sigma8": 0.9, "output.power_spectrum": True}
    assert "cosmology.sigma8" in gpusim.run(config | WANTED, status=2).error
    assert gpusim.run(config | {"time.steps": 4}).timings["power_accuracy"] == []
    gpusim.run(config | WANTED | {"cosmology.sigma8": 0.3})


def test_the_plan_is_written_and_resumed(gpusim):
    config = BOX | WANTED | {"generate.per_side": None, "output.dir": "out"}
    first = gpusim.run(config)
    state_hash, rows = first.state_hash, (first.out / "power_000.csv").read_text()
    assert "done already" in gpusim.run(config, "--resume").stderr
    gpusim.command("--config", first.out / "config.toml", "--overwrite")
    assert (first.state_hash, (first.out / "power_000.csv").read_text()) == (state_hash, rows)


def test_verify_says_that_the_accuracy_is_met(gpusim):
    config = gpusim.write_config(BOX | WANTED | {"pipeline.device": "cpu", "time.end": 0.25})
    assert "accuracy met" in gpusim.command("verify", "--config", config).stdout


def test_a_lattice_starts_while_it_is_linear(gpusim):
    config = BOX | UNIVERSES["white_noise"](gpusim) | {"cosmology.sigma8": 1, "box.size": 8}
    # sigma^2 is 2 (8 k)^3 / (9 pi) below k, and grows as a^2.
    sigma = np.sqrt(2 * (8 * np.pi * 2) ** 3 / (9 * np.pi))
    assert 0.2 < plan_of(gpusim, config)[0]["time.start"] * sigma <= 0.4


@pytest.mark.parametrize("side", [17, 19, 23])
def test_an_odd_lattice_leaves_no_spike(gpusim, side):
    config = BOX | {"box.size": 3000, "time.steps": 2, "time.end": 0.1}
    (rows,), (true_rows,) = (
        spectra(gpusim.run(config | {"generate.per_side": n})) for n in (side, 32)
    )
    assert rows["power"][:5] == pytest.approx(true_rows["power"][:5], rel=0.02)


def test_a_faint_field_starts_late_enough_or_is_refused(gpusim):
    config = BOX | {"box.size": 1000, "time.steps": 4}
    (faint,), (rows,) = (
        spectra(gpusim.run(config | {"cosmology.sigma8": sigma8})) for sigma8 in (0.005, 0.1)
    )
    assert faint["power"][:3] == pytest.approx(rows["power"][:3] / 400, rel=5e-3)
    assert "rounding" in gpusim.run(config | {"cosmology.sigma8": 1e-4}, status=2).error


def test_a_run_is_continued_past_its_plan_only_without_the_promise(gpusim):
    config = BOX | {"output.dir": "out", "output.snapshots": True}
    gpusim.run(config | WANTED | {"time.end": 0.2})
    assert "--overwrite" in gpusim.run(config | WANTED, "--resume", status=2).error
    gpusim.run(config, "--resume")


def test_only_the_bins_up_to_k_are_paid_for(gpusim):
    config = BOX | {"generate.per_side": 48, "box.size": 2 * np.pi * 16, "accuracy.power": 0.02}
    # The second bin is at 2.23 fundamentals, and the third at 3.13.
    plans = [plan_of(gpusim, config | {"accuracy.k": n / 16})[0] for n in (2.3, 2.9, 3.2)]
    assert plans[0] == plans[1] != plans[2]
