#include <vector>

#include "kernels/backend/for_each.cuh"
#include "kernels/ranks/ghost_planes.hpp"

namespace gpusim {
namespace {

/// A cell of the listed planes.
GPUSIM_HD Int3 listed_cell(const int* planes, std::int64_t index, int side) {
  const auto row = static_cast<int>(index / side);
  return {planes[row / side], row % side, static_cast<int>(index - std::int64_t{row} * side)};
}

/// A Cell of 64 bits takes the carries along.
template <class Cell>
struct PackMass {
  DensityField field;
  const int* planes;
  Cell* cells;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto [x, y, z] = listed_cell(planes, index, field.mesh.side);
    const std::uint64_t high = sizeof(Cell) > sizeof(Word) ? field.high_word(x, y, z) : 0;
    cells[index] = static_cast<Cell>(high << 32U | field.low_word(x, y, z));
  }
};

template <class Cell>
struct AddMass {
  DensityField field;
  const int* planes;
  const Cell* cells;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto [x, y, z] = listed_cell(planes, index, field.mesh.side);
    if (cells[index] != 0) field.add(x, y, z, cells[index]);
  }
};

/// Out of the mesh, or if `packed_in` is given, into it.
struct CopyCell {
  MeshGeometry mesh;
  float* values;
  const int* planes;
  float* packed_out;
  const float* packed_in;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto [x, y, z] = listed_cell(planes, index, mesh.side);
    if (packed_in == nullptr) {
      packed_out[index] = values[mesh.index(x, y, z)];
    } else {
      values[mesh.index(x, y, z)] = packed_in[index];
    }
  }
};

/// The planes of `owner` that `holder` has ghosts of.
std::vector<int> ghosts(const Slabs& slabs, int holder, int owner) {
  std::vector<int> planes;
  const int side = slabs.mesh.side;
  const Interval touched = slabs.touched(holder);
  const Interval owned = slabs.ranks.share(side, owner);
  for (std::int64_t x = owned.first; x < owned.end() && holder != owner; ++x) {
    if ((x - touched.first + side) % side < touched.count) planes.push_back(static_cast<int>(x));
  }
  return planes;
}

std::int64_t box_bytes(const Slabs& slabs) {
  std::size_t held = 0;
  std::size_t lent = 0;
  for (int peer = 0; peer < slabs.ranks.count; ++peer) {
    held += ghosts(slabs, slabs.ranks.rank, peer).size();
    lent += ghosts(slabs, peer, slabs.ranks.rank).size();
  }
  return std::max(held, lent) * slabs.mesh.side * slabs.mesh.side * sizeof(float);
}

Counts in_cells(Counts planes, int side) {
  for (std::int64_t& count : planes) count *= std::int64_t{side} * side;
  return planes;
}

}  // namespace

GhostPlanes::GhostPlanes(Device& device, const Slabs& slabs, const char* stage)
    : device_(&device), exchange_buffer_(device, slabs.ranks, stage, box_bytes(slabs)) {
  const int own = slabs.ranks.rank;
  for (List* list : {&held_, &lent_}) {
    std::vector<int> planes;
    for (int peer = 0; peer < slabs.ranks.count; ++peer) {
      const std::vector<int> more =
          list == &held_ ? ghosts(slabs, own, peer) : ghosts(slabs, peer, own);
      list->counts.push_back(std::ssize(more));
      planes.insert(planes.end(), more.begin(), more.end());
    }
    list->counts = in_cells(list->counts, slabs.mesh.side);
    list->planes = {device, planes};
  }
}

std::uint64_t GhostPlanes::bytes_for(const Slabs& slabs) { return 2 * box_bytes(slabs); }

template <class Cell>
void GhostPlanes::add_as(const DensityField& field) {
  const std::int64_t held = Ranks::starts_of(held_.counts).back();
  for_each(*device_, held,
           PackMass<Cell>{field, held_.planes.data(), exchange_buffer_.outbox<Cell>(held)});
  const Cell* cells = exchange_buffer_.send<Cell>(held_.counts, lent_.counts);
  for_each(*device_, Ranks::starts_of(lent_.counts).back(),
           AddMass<Cell>{field, lent_.planes.data(), cells});
}

void GhostPlanes::add_to_owners(const DensityField& field) {
  field.records_carries() ? add_as<std::uint64_t>(field) : add_as<Word>(field);
}

void GhostPlanes::fill_from_owners(float* values, const MeshGeometry& stored) {
  const std::int64_t lent = Ranks::starts_of(lent_.counts).back();
  for_each(
      *device_, lent,
      CopyCell{stored, values, lent_.planes.data(), exchange_buffer_.outbox<float>(lent), nullptr});
  const float* cells = exchange_buffer_.send<float>(lent_.counts, held_.counts);
  for_each(*device_, Ranks::starts_of(held_.counts).back(),
           CopyCell{stored, values, held_.planes.data(), nullptr, cells});
}

}  // namespace gpusim
