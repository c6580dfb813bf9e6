"""A cosmological box, with its picture and its spectrum, in box.png. --quick makes it tiny."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import gpusim

side = 32 if "--quick" in sys.argv else 128
size = 256.0  # Mpc/h
sim = gpusim.Simulation(
    {
        "generate": {"per_side": side, "seed": 1},
        "box": {"size": size},
        "cosmology": {"omega_m": 0.3, "sigma8": 0.8},
        "time": {"start": 0.02, "end": 1.0, "steps": 20},
    }
)

figure, (picture, spectrum) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for a in (0.25, 0.5, 1.0):
    sim.advance_to(a)
    measured = sim.power_spectrum()
    resolved = measured["k"] < np.pi * side / size
    spectrum.loglog(measured["k"][resolved], measured["power"][resolved], label=f"a = {a}")
spectrum.set(xlabel="k [h/Mpc]", ylabel="P(k) [(Mpc/h)$^3$]")
spectrum.legend()

density = gpusim.to_numpy(sim.density())
slab = density[:, :, : side // 8].mean(axis=2) / density.mean()
picture.imshow(slab.T, origin="lower", extent=(0, size, 0, size), norm="log", cmap="magma")
picture.set(xlabel="x [Mpc/h]", ylabel="y [Mpc/h]")
figure.savefig("box.png")
print(f"{sim.count} particles took {sim.loop_ms:.0f} ms on the {sim.device.upper()}: see box.png")
