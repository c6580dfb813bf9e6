"""Merger trees: their cost, and the halos' histories and properties beside published fits."""

from pathlib import Path

import h5py
import numpy as np
from scipy.integrate import quad

from benchmarks.runner import Runner, example, table

STAGES = ("tree_halos", "link_trees", "write_trees", "halos", "write_lightcone")
CONE = ("lightcone.halos=true", "lightcone.redshift=0.2")


def merger_trees(runner: Runner) -> None:
    """What trees add to treepm_box.toml, and that run's halos."""
    config = example("treepm_box")
    runs = {"Nothing": runner.once(config)}
    runs["Trees"] = runner.once(config, "output.merger_trees=true")
    runs["Trees and a cone's halos"] = runner.once(config, *CONE)
    table(
        "With | Process, s | " + " | ".join(f"{stage}, ms" for stage in STAGES),
        (
            [name, run.process_s, *(round(run.total_ms(stage)) for stage in STAGES)]
            for name, run in runs.items()
        ),
    )
    describe(runner.out)


def describe(out: Path) -> None:
    """Of a finished flat LCDM run, in Mpc/h."""
    with h5py.File(out / "trees.hdf5") as file:
        names = ["SnapNum", "SubhaloLen", "SubhaloMass", "Group_M_Crit200", "GroupNr"]
        names += ["TreeMainProgenitor", "TreeFirstHaloInFOFgroup", "TreeIndex"]
        trees = {name: file["TreeHalos"][name][:] for name in names}
        trees["Time"] = file["TreeTimes/Time"][:]
        cosmos = dict(file["Parameters"].attrs)
    starts = np.arange(len(trees["SnapNum"])) - trees["TreeIndex"]
    trees["main"] = np.where(
        trees["TreeMainProgenitor"] < 0, -1, trees["TreeMainProgenitor"] + starts
    )
    trees["central"] = trees["TreeFirstHaloInFOFgroup"] + starts
    print(f"\n{len(trees['Time'])} times, {len(starts):,} rows")
    links(trees)
    accretion(trees, cosmos)
    properties(max(out.glob("halos_*.hdf5")))
    cone_counts(out / "lightcone.hdf5", trees, cosmos["BoxSize"])


def links(trees: dict[str, np.ndarray]) -> None:
    mass, main, snaps = trees["SubhaloMass"], trees["main"], trees["SnapNum"]
    rows = []
    for least in (20, 100, 1000):
        is_large = np.maximum(trees["SubhaloLen"], trees["SubhaloLen"][main] * (main >= 0)) >= least
        linked = np.flatnonzero(is_large & (main >= 0))
        shares = (
            mass[linked] < mass[main[linked]] / 2,
            mass[linked] > mass[main[linked]] * 2,
            snaps[linked] > snaps[main[linked]] + 1,
            main[is_large] < 0,
        )
        rows.append([least, len(linked), *(f"{np.mean(each):.2%}" for each in shares)])
    table("Members | Links | Halve the mass | Double it | Bridge | Have no progenitor", rows)


def accretion(trees: dict[str, np.ndarray], cosmos: dict[str, float]) -> None:
    """Fakhouri et al. (2010) take a group's mass to be that of its subhalos."""
    times, snaps, matter, h = (
        trees["Time"],
        trees["SnapNum"],
        cosmos["Omega0"],
        cosmos["HubbleParam"],
    )
    masses = np.bincount(trees["central"], trees["SubhaloMass"], len(snaps)) * 1e10 / h
    members = np.bincount(trees["central"], trees["SubhaloLen"], len(snaps))

    def rate(a: float) -> float:
        return float(np.sqrt(matter / a**3 + 1 - matter))

    ages = np.array([9.778e9 / h * quad(lambda a: 1 / (a * rate(a)), 0, end)[0] for end in times])
    rows = []
    for redshift in (0, 0.5, 1, 2):
        last = np.argmin(np.abs(times - 1 / (1 + redshift)))
        hosts = np.flatnonzero((last - 3 < snaps) & (snaps <= last) & (members >= 1000))
        hosts = hosts[trees["main"][hosts] >= 0]
        before = trees["central"][trees["main"][hosts]]
        if len(hosts) == 0:
            continue
        gains = (masses[hosts] - masses[before]) / (ages[snaps[hosts]] - ages[snaps[before]])
        a = times[last - 1]
        fit = 46.1 * (masses[hosts] / 1e12) ** 1.1 * (1 + 1.11 * (1 / a - 1)) * rate(a)
        rows.append([1 / a - 1, len(hosts), gains.mean() / fit.mean(), np.mean(gains / fit)])
    table("z | Links of 1,000 members | Mean accretion over the fit | Mean of the ratios", rows)


def properties(catalogue: Path) -> None:
    with h5py.File(catalogue) as file:
        groups = {name: data[:] for name, data in file["Group"].items()}
    rows = []
    for least, most in ((300, 1000), (1000, 2000), (2000, 5000), (5000, np.inf), (1000, np.inf)):
        chosen = (least <= groups["GroupLen"]) & (groups["GroupLen"] < most)
        names = ("Group_M_Crit200", "GroupConcentration", "GroupSpin", "GroupOffsetRatio")
        if chosen.any():
            medians = (float(np.median(groups[name][chosen])) for name in names)
            rows.append([f"{least} to {most}", chosen.sum(), *medians])
    table("Members | Groups | Median M200c | Concentration | Spin | Offset", rows)


def cone_counts(path: Path, trees: dict[str, np.ndarray], box: float) -> None:
    """In the shell that lies nearest to each catalogue's time."""
    with h5py.File(path) as file:
        times = file["Halo/Ascale"][:]
        distances = np.linalg.norm(file["Halo/Coordinates"][:], axis=1)
    middles = np.r_[0, np.sqrt(trees["Time"][1:] * trees["Time"][:-1]), 1]
    rows = []
    for snap in np.flatnonzero(middles[1:] > times.min()):
        shell = distances[(middles[snap] < times) & (times <= middles[snap + 1])]
        volume = 4 / 3 * np.pi * (shell.max() ** 3 - shell.min() ** 3) / box**3
        expected = volume * np.sum(trees["SnapNum"] == snap)
        rows.append([1 / trees["Time"][snap] - 1, len(shell), f"{len(shell) / expected:.3f}"])
    table("z | On the cone | Over the catalogue's density", rows)
