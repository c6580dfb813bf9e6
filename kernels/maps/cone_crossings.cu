#include <algorithm>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/maps/cone_finder.hpp"

namespace gpusim {
namespace {

/// In one piece. It is more than the copies of the deepest cone that is allowed.
constexpr std::int64_t kRowsAtOnce = 1 << 20;

template <class Finder>
struct ListCrosser {
  Finder finder;
  GlobalIndices global_indices;
  SortArrays crossers;
  std::uint32_t* counter;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    bool crosses = false;
    finder(slot, [&](const Crossing& /*crossing*/) { crosses = true; });
    if (!crosses) return;
    const std::uint32_t place = take_ticket(counter, 0);
    crossers.keys[place] = global_indices[finder.particles[Field::row][slot]];
    crossers.values[place] = static_cast<std::uint32_t>(slot);
  }
};

/// Counts a crosser's rows; or given `rows`, writes them from where the counts say.
template <class Finder>
struct WriteRows {
  Finder finder;
  MassSource masses;
  const std::uint64_t* global_indices;
  const std::uint32_t* slots;
  std::uint32_t* counts;
  ConeRow* rows;

  GPUSIM_HD void operator()(std::int64_t i) const {
    const ConeSweep& sweep = finder.sweep;
    std::uint32_t found = 0;
    finder(slots[i], [&](const Crossing& crossing) {
      if (rows != nullptr) {
        const float speed = value_at(sweep.speed, sweep, crossing.distance);
        rows[counts[i] + found] = {crossing.position, in_cone(speed, crossing.displacement, sweep),
                                   value_at(sweep.scale_factor, sweep, crossing.distance),
                                   masses.of(finder.particles, slots[i]), global_indices[i]};
      }
      ++found;
    });
    if (rows == nullptr) counts[i] = found;
  }
};

}  // namespace

ConeCrossings::Arrays::Arrays(Scratch& scratch, std::int64_t capacity)
    : crossers{scratch.take<std::uint64_t>(capacity), scratch.take<std::uint32_t>(capacity),
               scratch.take<std::uint64_t>(capacity), scratch.take<std::uint32_t>(capacity)},
      counts(scratch.take<std::uint32_t>(kRowsAtOnce + 1)),
      rows(scratch.take<ConeRow>(kRowsAtOnce)) {}

ConeCrossings::ConeCrossings(Device& device, std::int64_t capacity, bool with_rows, Scratch scratch)
    : device_(&device),
      arrays_(scratch, capacity),
      sort_(device, with_rows ? capacity : 1),
      scan_(device, kRowsAtOnce + 1) {}

void ConeCrossings::begin(const Workspace& work, const KickDrift& update, const ConeSweep& sweep,
                          const std::vector<Vec3>& copies) {
  work_ = &work;
  update_ = update;
  sweep_ = sweep;
  copy_count_ = std::ssize(copies);
  if (copy_count_ > copies_.size()) copies_ = {*device_, 2 * copy_count_ + 512};
  std::vector<BoxCopy> placed;
  placed.reserve(copies.size());
  for (const Vec3& boxes : copies)
    placed.push_back({corner_of(boxes, work.problem.mesh, sweep), boxes});
  device_->copy(copies_.data(), placed.data(), placed.size() * sizeof(BoxCopy));
}

ConeCrossings::Finder ConeCrossings::finder() const {
  return {work_->particles.view(), work_->problem.mesh,          update_, sweep_,
          copies_.data(),          static_cast<int>(copy_count_)};
}

void ConeCrossings::list_rows() {
  device_->clear(arrays_.counts, sizeof(std::uint32_t));
  for_each(*device_, work_->problem.count,
           ListCrosser<Finder>{finder(), work_->particles.global_indices(), arrays_.crossers,
                               arrays_.counts});
  listed_ = download(*device_, arrays_.counts, 1)[0];
  listed_done_ = 0;
  if (listed_ > 0) sort_(arrays_.crossers, listed_, work_->problem.global_index_bits);
}

std::vector<ConeRow> ConeCrossings::next_rows() {
  if (has_no_more_rows()) return {};
  const std::int64_t count = std::min(listed_ - listed_done_, kRowsAtOnce / copy_count_);
  WriteRows<Finder> write{finder(),
                          work_->problem.masses,
                          arrays_.crossers.keys + listed_done_,
                          arrays_.crossers.values + listed_done_,
                          arrays_.counts,
                          nullptr};
  listed_done_ += count;
  device_->clear(arrays_.counts + count, sizeof(std::uint32_t));
  for_each(*device_, count, write);
  scan_(arrays_.counts, count + 1);
  write.rows = arrays_.rows;
  for_each(*device_, count, write);
  return download(*device_, arrays_.rows, download(*device_, arrays_.counts + count, 1)[0]);
}

}  // namespace gpusim
