"""Merger trees: their cost, and the halos' histories and properties beside published fits."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from scipy.integrate import quad
from scipy.spatial import KDTree

from benchmarks.runner import Runner, example, table

STAGES = ("tree_halos", "link_trees", "write_trees", "halos", "write_lightcone")
CONE = ("lightcone.halos=true", "lightcone.redshift=0.2")
# The cosmology that the fit of accretion rates was made in.
MILLENNIUM = {"omega_m": 0.25, "omega_b": 0.045, "h": 0.73, "n_s": 1.0, "sigma8": 0.9}
FINE = ("box.size=128", "gravity.softening=0.02", "output.merger_trees=true")
COARSE = ("box.size=128", "generate.per_side=128", "output.halo_masses=true")


def merger_trees(runner: Runner) -> None:
    """What trees add to treepm_box.toml, and the halos of that run and of a finer one."""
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
    cosmology = [f"cosmology.{key}={value}" for key, value in MILLENNIUM.items()]
    runner.once(config, *cosmology, *COARSE)
    coarse = read_groups(runner.out)
    runner.once(config, *cosmology, *FINE)
    describe(runner.out)
    convergence(coarse, read_groups(runner.out), 128)


def describe(out: Path) -> None:
    """Of a finished flat LCDM run, in Mpc/h."""
    with h5py.File(out / "trees.hdf5") as file:
        names = ["SnapNum", "SubhaloLen", "SubhaloMass", "Group_M_Crit200", "GroupNr"]
        names += ["TreeMainProgenitor", "TreeDescendant", "TreeFirstHaloInFOFgroup", "TreeIndex"]
        trees = {name: file["TreeHalos"][name][:] for name in names}
        trees["Time"] = file["TreeTimes/Time"][:]
        header = dict(file["Header"].attrs)
    starts = np.arange(len(trees["SnapNum"])) - trees["TreeIndex"]
    for name, link in (("main", "TreeMainProgenitor"), ("descendant", "TreeDescendant")):
        trees[name] = np.where(trees[link] < 0, -1, trees[link] + starts)
    trees["central"] = trees["TreeFirstHaloInFOFgroup"] + starts
    print(f"\n{len(trees['Time'])} times, {len(starts):,} rows")
    links(trees)
    names = ["Omega0", "OmegaBaryon", "HubbleParam", "SpectralIndex", "Sigma8"]
    universe = Universe(*(header[name] for name in names))
    accretion(trees, universe)
    properties(read_groups(out))
    if (out / "lightcone.hdf5").exists():
        cone_counts(out / "lightcone.hdf5", trees, universe, header["BoxSize"])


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


@dataclass
class Universe:
    """Flat LCDM, with masses in Msun and times in years."""

    omega_m: float
    omega_b: float
    h: float
    n_s: float
    sigma8: float

    def expansion(self, a: float) -> float:
        return float(np.sqrt(self.omega_m / a**3 + 1 - self.omega_m))

    def age(self, a: float) -> float:
        return float(9.778e9 / self.h * quad(lambda b: 1 / (b * self.expansion(b)), 0, a)[0])

    def distance(self, a: float) -> float:
        """Comoving, in Mpc/h."""
        return float(2997.92458 * quad(lambda b: 1 / (b * b * self.expansion(b)), a, 1)[0])

    def growth(self, a: float) -> float:
        return float(self.expansion(a) * quad(lambda b: (b * self.expansion(b)) ** -3, 0, a)[0])

    def variance(self, mass: float) -> float:
        """Today's, for the spectrum of Bardeen et al. (1986)."""
        k = np.geomspace(1e-3, 100, 4000)
        q = (
            k
            / (self.omega_m * self.h)
            * np.exp(self.omega_b * (1 + np.sqrt(2 * self.h) / self.omega_m))
        )
        turn = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
        power = k ** (3 + self.n_s) * (np.log1p(2.34 * q) / q) ** 2 / np.sqrt(turn)
        x = np.outer([np.cbrt(mass * self.h / (1.1626e12 * self.omega_m)), 8], k)
        own, eight = np.sum(power * ((np.sin(x) - x * np.cos(x)) / x**3) ** 2, axis=1)
        return float(self.sigma8**2 * own / eight)

    def theory_rate(self, mass: float, a: float) -> float:
        """Of growth, by the extended Press-Schechter theory, but for a constant factor."""
        rise = self.growth(1) * (1 / self.growth(0.99 * a) - 1 / self.growth(a))
        spread = np.sqrt(self.variance(mass / 2) - self.variance(mass))
        return float(rise / (self.age(a) - self.age(0.99 * a)) / spread)


def accretion(trees: dict[str, np.ndarray], universe: Universe) -> None:
    """Fakhouri et al. (2010) take a group's mass to be that of its subhalos, and its gain to be
    that over its heaviest progenitor. Their fit is taken in the middle of each link."""
    times, snaps, central = trees["Time"], trees["SnapNum"], trees["central"]
    masses = np.bincount(central, trees["SubhaloMass"], len(snaps)) * 1e10 / universe.h
    is_large = np.bincount(central, trees["SubhaloLen"], len(snaps)) >= 1000
    ages = np.array([universe.age(a) for a in times])[snaps]
    of_main = np.where(trees["main"] < 0, -1, central[trees["main"]])
    heaviest = np.full(len(snaps), -1)
    groups = np.flatnonzero((masses > 0) & (trees["descendant"] >= 0))
    groups = groups[np.argsort(masses[groups])]
    heaviest[central[trees["descendant"][groups]]] = groups  # The last of each stays.

    def over_fit(hosts: np.ndarray, progenitors: np.ndarray) -> tuple[float, float]:
        hosts = hosts[progenitors[hosts] >= 0]
        before = progenitors[hosts]
        gains = (masses[hosts] - masses[before]) / (ages[hosts] - ages[before])
        a = np.sqrt(times[snaps[hosts]] * times[snaps[before]])
        fit = 46.1 * (masses[hosts] / 1e12) ** 1.1 * (1 + 1.11 * (1 / a - 1))
        fit *= [universe.expansion(each) for each in a]
        ratio = gains.sum() / fit.sum()
        return ratio, np.linalg.norm(gains - ratio * fit) / fit.sum()

    rows, theirs = [], Universe(**MILLENNIUM)
    for low, high in ((0, 0.2), (0.2, 0.7), (0.7, 1.3), (1.3, 2.2)):
        redshifts = 1 / times[snaps] - 1
        hosts = np.flatnonzero(is_large & (low <= redshifts) & (redshifts < high))
        if len(hosts) < 10:
            continue
        mass, a = masses[hosts].mean(), times[snaps[hosts]].mean()
        faster = universe.theory_rate(mass, a) / theirs.theory_rate(mass, a)
        faster *= theirs.expansion(a) / universe.expansion(a)
        ratio, error = over_fit(hosts, heaviest)
        ratios = ratio, error, over_fit(hosts, of_main)[0], ratio / faster
        rows.append([f"{low} to {high}", len(hosts), *(f"{each:.2f}" for each in ratios)])
    titles = "Mean accretion over the fit | Its error | Along main branches | For their cosmology"
    table(f"z | Links of 1,000 members | {titles}", rows)


def read_groups(out: Path) -> dict[str, np.ndarray]:
    with h5py.File(max(out.glob("halos_*.hdf5"))) as file:
        return {name: data[:] for name, data in file["Group"].items()}


def convergence(coarse: dict[str, np.ndarray], fine: dict[str, np.ndarray], box: float) -> None:
    """Of the same halos, with eight times the particles and half the softening."""
    large = np.flatnonzero(fine["GroupLen"] >= 1000)
    places = KDTree(fine["GroupPosMinPot"][large], boxsize=box)
    apart, nearest = places.query(coarse["GroupPosMinPot"])
    rows = []
    for least, most in ((300, 1000), (1000, np.inf)):
        chosen = (least <= coarse["GroupLen"]) & (coarse["GroupLen"] < most)
        chosen &= apart < coarse["Group_R_Crit200"] / 2
        ratios = (
            float(np.median(coarse[name][chosen] / fine[name][large[nearest[chosen]]]))
            for name in ("Group_M_Crit200", "GroupConcentration", "GroupSpin")
        )
        rows.append([f"{least} to {most}", chosen.sum(), *ratios])
    table("Members | Groups | M200c over the finer run's | Concentration | Spin", rows)


def properties(groups: dict[str, np.ndarray]) -> None:
    rows = []
    for least, most in ((300, 1000), (1000, 2000), (2000, 5000), (5000, np.inf), (1000, np.inf)):
        chosen = (least <= groups["GroupLen"]) & (groups["GroupLen"] < most)
        names = ("Group_M_Crit200", "GroupConcentration", "GroupSpin", "GroupOffsetRatio")
        if chosen.any():
            medians = (float(np.median(groups[name][chosen])) for name in names)
            rows.append([f"{least} to {most}", chosen.sum(), *medians])
    table("Members | Groups | Median M200c | Concentration | Spin | Offset", rows)


def cone_counts(path: Path, trees: dict[str, np.ndarray], universe: Universe, box: float) -> None:
    """In the shell that lies nearest to each catalogue's time."""
    with h5py.File(path) as file:
        times = file["Halo/Ascale"][:]
        first = 1 / (1 + file["Header"].attrs["Redshift"])
    middles = np.r_[0, np.sqrt(trees["Time"][1:] * trees["Time"][:-1]), 1].clip(first)
    depths = np.array([universe.distance(a) for a in middles]) / box
    counts = np.histogram(times, middles)[0]
    rows = []
    for snap in np.flatnonzero(counts):
        volume = 4 / 3 * np.pi * (depths[snap] ** 3 - depths[snap + 1] ** 3)
        ratio = counts[snap] / (volume * np.sum(trees["SnapNum"] == snap))
        rows.append([1 / trees["Time"][snap] - 1, volume, counts[snap], f"{ratio:.3f}"])
    table("z | Volume in boxes | On the cone | Over the catalogue's density", rows)
