"""The layouts of the particles, compared: the speed differs, and the answer does not.

It needs pandas. --quick makes it tiny.
"""

import sys

import pandas as pd

import gpusim

config = {
    "generate": {"per_side": 16 if "--quick" in sys.argv else 128},
    "box": {"size": 256.0},
    "cosmology": {"omega_m": 0.3},
    "time": {"steps": 10},
}

rows = {}
for layout in ("soa", "aos", "aosoa", "float3", "float4", "float2_float"):
    sim = gpusim.Simulation(config, overrides={"pipeline.layout": layout})
    sim.run()
    stages = pd.DataFrame(sim.timings).query("in_loop").set_index("name").median_ms
    rows[layout] = {
        **stages[["deposit", "solve", "gather+kick+drift"]],
        "bytes a particle": sim.peak_bytes / sim.count,
        "state_hash": sim.state_hash,
    }
print(f"Median milliseconds, on the {sim.device.upper()}:")
print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())
