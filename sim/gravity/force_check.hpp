#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/backend/counting_device.hpp"
#include "kernels/pairs/exact_forces.hpp"
#include "kernels/particles/readout.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

/// Measures a tree's or TreePM's error on a sample of the particles.
class ForceCheck {
 public:
  static bool applies(const Problem& problem) {
    return problem.method == Method::tree || problem.method == Method::treepm;
  }
  static std::uint64_t bytes_for(const Problem& whole) {
    return applies(whole) ? bytes_held_by<ExactForces>(whole) : 0;
  }

  ForceCheck(Device& device, const Problem& whole);

  [[nodiscard]] std::int64_t sample_size() const {
    return std::min(whole_.count, ExactForces::kMostTargets);
  }

  /// The rms error over the rms force. Each `draw` has a sample of its own. It is collective.
  [[nodiscard]] double measure(const Tree& tree, const ReadoutSource& source,
                               std::int64_t draw) const {
    return compare([&](const TreeVisitor& visit) { visit(tree); },
                   read_sample(source, draw, {0, whole_.count}));
  }

  /// Likewise, on a sample of some rows of the input.
  [[nodiscard]] double measure(Gravity& gravity, const ReadoutSource& source, std::int64_t draw,
                               const Interval& rows) const;

 private:
  struct Sample {
    ExactForces::Target target;
    Vec3 force;
  };

  using TreeVisitor = std::function<void(const Tree&)>;

  [[nodiscard]] double compare(const std::function<void(const TreeVisitor&)>& for_each_tree,
                               const std::vector<Sample>& own) const;

  /// The part of it that this rank has.
  [[nodiscard]] std::vector<Sample> read_sample(const ReadoutSource& source, std::int64_t draw,
                                                const Interval& among) const;

  Problem whole_;
  ExactForces exact_;
  Buffer<Row> rows_;
  Buffer<Vec3> positions_, remainders_, forces_;
};

}  // namespace gpusim
