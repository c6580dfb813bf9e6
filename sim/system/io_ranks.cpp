#include "sim/system/io_ranks.hpp"

#include <algorithm>
#include <array>

#include "kernels/particles/readout.hpp"
#include "kernels/ranks/exchange_buffer.hpp"

namespace gpusim {
namespace {

struct Parcel {
  Row io_row;
  std::array<float, 3> values;
};

/// A row's I/O rank, and its place among that rank's rows.
std::pair<int, Row> address_of(const ParticleSystem& system, std::uint64_t global_index) {
  const auto row = static_cast<std::int64_t>(global_index);
  const int rank = system.ranks().owner(row, system.labels->count);
  return {rank, row - system.ranks().share(system.labels->count, rank).first};
}

void look_up_ids(const ParticleSystem& system, std::span<const std::uint64_t> rows,
                 std::uint64_t* ids) {
  const Ranks& ranks = system.ranks();
  std::vector<std::vector<std::uint64_t>> lists(ranks.count);
  for (const std::uint64_t row : rows) lists[address_of(system, row).first].push_back(row);
  lists = ranks.deliver(std::move(lists));
  for (std::vector<std::uint64_t>& list : lists) {
    for (std::uint64_t& entry : list) entry = system.labels->id(static_cast<std::int64_t>(entry));
  }
  lists = ranks.deliver(std::move(lists));
  Counts taken(ranks.count);
  for (const std::uint64_t row : rows) {
    const int rank = address_of(system, row).first;
    *ids++ = lists[rank][taken[rank]++];
  }
}

}  // namespace

void for_each_piece(const Ranks& ranks, std::int64_t count,
                    const std::function<void(std::int64_t, std::int64_t)>& visit) {
  const auto most = static_cast<std::int64_t>(ranks.max(count));
  for (std::int64_t first = 0; first < most; first += kPieceRows) {
    visit(std::min(first, count), Interval{first, kPieceRows}.within({0, count}).count);
  }
}

std::vector<float> gather_on_io_ranks(const ParticleSystem& system, const ParticleStore& particles,
                                      int width, const RowReader& read) {
  Device& device = particles.device();
  const Ranks& ranks = system.ranks();
  std::vector<float> io_rows(width * system.io_rows().count);
  const Buffer<float> piece(device, width * std::min(particles.count(), kPieceRows),
                            MemorySpace::staging);
  for_each_piece(ranks, particles.count(), [&](std::int64_t first, std::int64_t rows) {
    read(first, rows, piece.data());
    const std::vector<std::uint64_t> global_indices = read_global_indices(particles, {first, rows});
    std::vector<std::vector<Parcel>> parcels(ranks.count);
    for (std::int64_t i = 0; i < rows; ++i) {
      const auto [rank, row] = address_of(system, global_indices[i]);
      Parcel& parcel = parcels[rank].emplace_back(Parcel{row, {}});
      std::copy_n(piece.data() + width * i, width, parcel.values.begin());
    }
    time_exchange(device, "exchange_output", [&] {
      const std::uint64_t bytes = (rows - parcels[ranks.rank].size()) * sizeof(Parcel);
      parcels = ranks.deliver(std::move(parcels));
      return bytes;
    });
    for (const std::vector<Parcel>& list : parcels) {
      for (const Parcel& parcel : list) {
        std::copy_n(parcel.values.begin(), width, &io_rows[std::int64_t{width} * parcel.io_row]);
      }
    }
  });
  return io_rows;
}

std::vector<std::uint64_t> ids_of(const ParticleSystem& system,
                                  std::span<const std::uint64_t> rows) {
  std::vector<std::uint64_t> ids(rows.size());
  if (system.labels->ids.empty() || !system.ranks().are_several()) {
#pragma omp parallel for if (ids.size() > 65536)
    for (std::size_t i = 0; i < ids.size(); ++i) {
      ids[i] = system.labels->id(static_cast<std::int64_t>(rows[i]));
    }
    return ids;
  }
  for_each_piece(system.ranks(), std::ssize(rows), [&](std::int64_t first, std::int64_t count) {
    look_up_ids(system, rows.subspan(first, count), ids.data() + first);
  });
  return ids;
}

}  // namespace gpusim
