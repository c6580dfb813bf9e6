#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernels/particles/analysis_memory.hpp"
#include "kernels/particles/density_field.hpp"
#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/patches.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

/// All that the stages of a step share.
struct Workspace {
  Device& device;
  Problem problem;
  ParticleStore particles;
  Patches patches;

  /// In the course of a step: the permutation that orders the particles, the density (unless that
  /// is a cudaArray), its transform, and the potential.
  Buffer<Word> mesh_words;

  /// Scratch for the widest column. Empty where each particle's slot stays its row, unless TreePM's
  /// tree borrows it.
  Buffer<Word> spare;

  Buffer<CarryTable::Entry> carry_entries;
  DensityField density;
  bool expects_carries = false;  ///< As the last step had them. It affects only the speed.

  Workspace(const Problem& solved, ParticleStore store, bool reorders)
      : device(store.device()),
        problem(solved),
        particles(std::move(store)),
        patches(device, problem),
        mesh_words(device, mesh_word_count(problem, reorders)),
        spare(device, spare_word_count(problem, particles.mapping(), reorders)),
        carry_entries(device, CarryTable::capacity_for(problem.total_fixed_mass)),
        density{.mesh = problem.mesh, .words = mesh_words.data(), .carries = {}} {
    device.clear(mesh_words.data(), mesh_words.bytes());
    device.clear(spare.data(), spare.bytes());
  }

  /// Apart from the particles.
  static std::uint64_t bytes_for(const Problem& problem, const Mapping& mapping, bool reorders) {
    const std::uint64_t words =
        mesh_word_count(problem, reorders) + spare_word_count(problem, mapping, reorders);
    return words * sizeof(Word) + Patches::bytes_for(problem) +
           CarryTable::capacity_for(problem.total_fixed_mass) * sizeof(CarryTable::Entry);
  }

  [[nodiscard]] DensityField density_with_carries() const {
    DensityField field = density;
    field.carries = {carry_entries.data(), static_cast<std::uint32_t>(carry_entries.size() - 1)};
    return field;
  }

  [[nodiscard]] float* mesh_floats() const { return reinterpret_cast<float*>(mesh_words.data()); }
  [[nodiscard]] LinearPotential potential() const { return {mesh_floats(), problem.mesh}; }

 private:
  static std::int64_t mesh_word_count(const Problem& problem, bool reorders) {
    if (problem.is_compact()) return idle_mesh_bytes(problem) / sizeof(Word);
    return std::max(problem.mesh.words(), reorders ? problem.count : 0);
  }

  static std::int64_t spare_word_count(const Problem& problem, const Mapping& mapping,
                                       bool reorders) {
    if (problem.is_compact()) return 0;
    int widest = 0;
    for (const Column& column : mapping.columns) widest = std::max(widest, column.width);
    if (!reorders) widest = problem.ranks.are_several() || problem.method == Method::treepm ? 1 : 0;
    return widest * padded_count(problem.count);
  }
};

}  // namespace gpusim
