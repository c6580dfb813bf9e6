"""A cluster like Palomar 5 grows its tidal tails, in stream.png. --quick makes it tiny."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import gpusim

count = 300 if "--quick" in sys.argv else 100_000
age, steps = 3.0, 6000  # The unit of time is 0.978 Gyr.
galaxy = {
    "units": {"length": "kpc", "mass": "Msun", "velocity": "km/s"},
    "external": {"galaxy": {"kind": "milky_way"}},
}

# A tracer goes back from where the cluster is seen today, with the Sun at x = -8 kpc.
past = gpusim.Simulation(
    galaxy | {"gravity": {"method": "none"}, "time": {"end": -age, "steps": steps}},
    position=np.array([[8.2, 0.24, 16.63]]),
    velocity=np.array([[-44.3, -109.9, -15.7]]),
)
path = []
for time in np.linspace(0, -age, 301):
    past.advance_to(time)
    path.append(gpusim.to_numpy(past.position)[0])

# From there the cluster comes forward, in the same steps.
cluster = {"kind": "king", "w0": 3, "count": count, "mass": 4e4, "radius": 0.016}
start = {"position": path[-1], "velocity": gpusim.to_numpy(past.velocity)[0]}
sim = gpusim.Simulation(
    galaxy
    | {
        "generate": cluster | start,
        "gravity": {"method": "tree", "softening": 0.002},
        "time": {"start": -age, "end": 0, "steps": steps},
    }
)
sim.run()

x, orbit = gpusim.to_numpy(sim.position), np.array(path)
figure, axes = plt.subplots(figsize=(6, 6), layout="constrained")
axes.plot(orbit[:, 1], orbit[:, 2], color="0.8", linewidth=0.6)
axes.scatter(x[:, 1], x[:, 2], s=0.5, linewidths=0, alpha=min(1, 1e4 / count), zorder=2)
axes.set(xlabel="y [kpc]", ylabel="z [kpc]", aspect="equal")
figure.savefig("stream.png", dpi=150)
distances = np.linalg.norm(x - path[0], axis=1)
print(f"{np.mean(distances < 0.1):.0%} of the stars end within 100 pc of the cluster's place, and")
print(f"the tails reach {np.quantile(distances, 0.99):.1f} kpc: see stream.png")
