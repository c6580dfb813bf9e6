#pragma once

#include <algorithm>
#include <vector>

#include "kernels/adjoint/particle_passes.cuh"

// A thread takes a patch, and holds its window in its cache.

namespace gpusim::adjoint::on_cpu {

inline constexpr int kWindowWords = 1 << 17;

/// Calls visit(offset, node) for each word of a window.
template <class Window, class Visit>
void for_each_word(const Window& window, Visit visit) {
  for (int i = 0; i < window.size().x; ++i) {
    for (int j = 0; j < window.size().y; ++j) {
      for (int k = 0; k < window.size().z; ++k) visit(window.offset(i, j, k), window.node(i, j, k));
    }
  }
}

template <class Pass>
void gather(const Pass& pass, Patches& patches, const LinearPotential& field, Tally* tally) {
#pragma omp parallel
  {
    std::vector<float> cells;
#pragma omp for schedule(dynamic)
    for (std::int64_t index = 0; index < patches.count(); ++index) {
      Patch& patch = patches.data()[index];
      const typename Pass::Window window(patch.box, field.mesh, kWindowWords, 1);
      cells.resize(window.words());
      for_each_word(window, [&](int word, Int3 n) { cells[word] = field(n.x, n.y, n.z); });
      Notes notes{BoxFinder(patch.box.centre(field.mesh))};
      for (std::int64_t slot = patch.begin; slot < patch.end; ++slot) {
        const auto particle = pass.load(slot);
        if (!gather_in_window(pass, slot, particle, field.mesh, window, cells.data(), notes))
          gather_stray(pass, slot, particle, field, notes);
      }
      if (!Pass::kMoves) continue;
      patch.box = notes.box.box<Pass::kOrder>(field.mesh);
#pragma omp critical
      add_to(*tally, notes.tally);
    }
  }
}

template <int Order>
void deposit_force(const DepositForce<Order>& pass, const Patches& patches) {
#pragma omp parallel
  {
    std::vector<std::int64_t> cells;
#pragma omp for schedule(dynamic)
    for (std::int64_t index = 0; index < patches.count(); ++index) {
      const Patch& patch = patches.data()[index];
      const GatherWindow<Order> window(patch.box, pass.mesh, kWindowWords, 1);
      cells.assign(window.words(), 0);
      for (std::int64_t slot = patch.begin; slot < patch.end; ++slot) {
        const PositionAndAdjoint particle = pass.load(slot);
        const auto cloud = cloud_at<Order>(pass.particles, slot, particle.position, pass.mesh);
        const int first = window.locate(cloud.first());
        if (first < 0) {
          deposit_stray(pass, slot, particle);
          continue;
        }
        pass.template use<Loops::unrolled>(particle, cloud,
                                           [&](int i, int j, int k, std::int32_t share) {
                                             cells[first + window.offset(i, j, k)] += share;
                                           });
      }
      for_each_word(window, [&](int word, Int3 node) {
        if (cells[word] != 0) pass.add_to_mesh(node, cells[word]);
      });
    }
  }
}

}  // namespace gpusim::adjoint::on_cpu
