#include <algorithm>
#include <string_view>

#include "kernels/backend/bin_tally.cuh"
#include "kernels/backend/counting_device.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/dispatch.cuh"
#include "kernels/ranks/migration.hpp"

namespace gpusim {
namespace {

constexpr Row kGone = ~Row{0};
constexpr int kTickets = 4;

/// How many a rank sends or receives in a round, before the shares of its peers are rounded.
std::int64_t round_size(const Problem& whole) {
  return std::clamp<std::int64_t>(whole.count / whole.ranks.count / 64, 1024, 1 << 22);
}

std::int64_t most_in_round(const Problem& whole) { return round_size(whole) + whole.ranks.count; }

std::int64_t total(const Counts& counts) { return Ranks::starts_of(counts).back(); }

struct ToOwner {
  FieldView x;
  SlabOwner owner;

  template <class Visit>
  GPUSIM_HD void operator()(std::int64_t slot, Visit visit) const {
    if (const int rank = owner(x.get(slot)); rank != owner.ranks.rank) visit(rank);
  }
};

/// Calls rare.use(slot, word) for the few slots where rare.picks(word) holds of a field.
template <class Rare>
struct PickSlots {
  FieldView field;
  Rare rare;

  [[nodiscard]] GPUSIM_HD Word load(std::int64_t slot) const { return field[slot]; }

  GPUSIM_HD void use(std::int64_t slot, Word word) const {
    if (rare.picks(word)) rare.use(slot, word);
  }

  /// On the CPU, the tests are vectorised.
  void operator()(std::int64_t first, std::int64_t end) const {
    const PickSlots own = *this;
    Word gathered[kSlotsInRun];
    const Word* words = field.width == 1 ? &field[first] : gathered;
    for (std::int64_t i = 0; field.width > 1 && i < end - first; ++i)
      gathered[i] = own.load(first + i);
    char picked[kSlotsInRun];
#pragma omp simd
    for (std::int64_t i = 0; i < end - first; ++i) picked[i] = own.rare.picks(words[i]) ? 1 : 0;
    const std::string_view marks(picked, end - first);
    for (std::size_t i = marks.find('\1'); i < marks.size(); i = marks.find('\1', i + 1))
      rare.use(first + static_cast<std::int64_t>(i), words[i]);
  }
};

/// One pass over the positions, so that the later ones need look only at those that leave.
struct FindLeavers {
  SlabOwner owner;
  std::uint32_t* counters;
  std::uint32_t* slots;
  std::int64_t capacity;

  [[nodiscard]] GPUSIM_HD bool picks(Word x) const {
    return static_cast<unsigned>(SlabCuts::bin_of(as_float(x), owner.mesh) - first_bin) >= bins;
  }

  GPUSIM_HD void use(std::int64_t slot, Word x) const {
    count_one(counters, owner(as_float(x)));
    const std::uint32_t place = take_ticket(counters, owner.ranks.count);
    if (place < capacity) slots[place] = static_cast<std::uint32_t>(slot);
  }

  int first_bin = static_cast<int>(owner.bins(owner.ranks.rank).first);
  unsigned bins = static_cast<unsigned>(owner.bins(owner.ranks.rank).count);
};

/// A particle travels as a PackedParticle, and then a word for each member of its declared columns.
constexpr int kPackedWords = sizeof(PackedParticle) / sizeof(Word);

int record_words(const ParticleFormat& format) {
  int words = kPackedWords;
  for (const ColumnSpec& column : format.columns()) words += column.width;
  return words;
}

/// All that the particles hold.
struct WholeParticles {
  AnyView fields;
  ColumnTable declared;
  GlobalIndices global_indices;

  explicit WholeParticles(const ParticleStore& particles)
      : fields(particles.view()),
        declared(particles.declared_columns()),
        global_indices(particles.global_indices()) {}
};

struct Depart {
  WholeParticles particles;
  const std::uint32_t* slots;
  Word* records;
  int width;

  GPUSIM_HD void operator()(std::int64_t i) const {
    const std::int64_t slot = slots[i];
    Word* record = records + i * width;
    *reinterpret_cast<PackedParticle*>(record) =
        PackedParticle::of(particles.fields, slot, particles.global_indices);
    record += kPackedWords;
    particles.declared.for_each_member(
        [&](const AnyColumn& column, int member) { *record++ = column.get(slot, member); });
  }
};

/// Into the slot and the row of one that left; or else after all the rest.
struct Arrive {
  WholeParticles particles;
  const Word* records;
  int width;
  const std::uint32_t* gaps;
  std::int64_t gap_count;
  std::int64_t old_count;

  GPUSIM_HD void operator()(std::int64_t i) const {
    const std::int64_t slot = i < gap_count ? gaps[i] : old_count + i - gap_count;
    const Row row = i < gap_count ? particles.fields[Field::row][slot] : static_cast<Row>(slot);
    const Word* record = records + i * width;
    reinterpret_cast<const PackedParticle*>(record)->unpack(particles.fields, slot, row,
                                                            particles.global_indices);
    record += kPackedWords;
    particles.declared.for_each_member(
        [&](const AnyColumn& column, int member) { column.set(slot, member, *record++); });
  }
};

/// The slots and the rows below the new count that are free, for those above it that are not.
struct Vacancies {
  AnyView particles;
  GlobalIndices global_indices;
  std::int64_t count;
  std::uint32_t* slots;
  Row* rows;
  std::uint32_t* tickets;
};

struct ListVacancy {
  Vacancies free;
  const std::uint32_t* gaps;

  GPUSIM_HD void operator()(std::int64_t i) const {
    Row& row = free.particles[Field::row][gaps[i]];
    if (gaps[i] < free.count) free.slots[atomic_add(free.tickets[0], 1)] = gaps[i];
    if (row < free.count) free.rows[atomic_add(free.tickets[1], 1)] = row;
    row = kGone;
  }
};

struct LowerSlot {
  Vacancies free;
  ColumnTable declared;

  GPUSIM_HD void operator()(std::int64_t i) const {
    const std::int64_t from = free.count + i;
    const Row row = free.particles[Field::row][from];
    if (row == kGone) return;
    const std::int64_t to = free.slots[atomic_add(free.tickets[2], 1)];
    PackedParticle::of(free.particles, from, free.global_indices)
        .unpack(free.particles, to, row, free.global_indices);
    declared.for_each_member([&](const AnyColumn& column, int member) {
      column.set(to, member, column.get(from, member));
    });
  }
};

struct LowerRow {
  Vacancies free;
  Row count = static_cast<Row>(free.count);

  [[nodiscard]] GPUSIM_HD bool picks(Row row) const { return row >= count; }

  GPUSIM_HD void use(std::int64_t slot, Row row) const {
    const Row lower = free.rows[atomic_add(free.tickets[3], 1)];
    free.global_indices.of_row[lower] = free.global_indices[row];
    free.particles[Field::row][slot] = lower;
  }
};

}  // namespace

Migration::Migration(Device& device, const Problem& whole, const ParticleFormat& format)
    : whole_(whole),
      dispatcher_(std::make_unique<Dispatcher>(device, whole.ranks)),
      exchange_buffer_(device, whole.ranks, "exchange_particles",
                       most_in_round(whole) * record_words(format) * std::int64_t{sizeof(Word)}),
      free_slots_(device, most_in_round(whole)),
      free_rows_(device, most_in_round(whole)),
      tickets_(device, kTickets),
      leavers_(device, round_size(whole)),
      counters_(device, whole.ranks.count + 1) {}

Migration::~Migration() = default;

std::uint64_t Migration::bytes_for(const Problem& whole, const ParticleFormat& format) {
  // The dispatcher allocates its list of slots in the first round.
  return bytes_held_by<Migration>(whole, format) + most_in_round(whole) * sizeof(std::uint32_t);
}

std::int64_t Migration::plan(const ParticleStore& particles) {
  Device& device = particles.device();
  device.clear(counters_.data(), counters_.bytes());
  const FindLeavers find{SlabOwner(whole_), counters_.data(), leavers_.data(), leavers_.size()};
  tally_each(device, particles.count(), PickSlots<FindLeavers>{particles.view()[Field::x], find});
  const std::vector<std::uint32_t> counts = download(device, counters_.data(), whole_.ranks.count);
  leaving_.assign(counts.begin(), counts.end());
  coming_ = whole_.ranks.swap_counts(leaving_);
  if (total(leaving_) + total(coming_) == 0) return particles.count();
  // Each round moves the same share between every two ranks, but for rounding.
  return particles.count() + std::max<std::int64_t>(total(coming_) - total(leaving_), 0) +
         whole_.ranks.count;
}

bool Migration::move(ParticleStore& particles) {
  const std::int64_t most = std::max(total(leaving_), total(coming_));
  const auto rounds = static_cast<std::int64_t>(
      whole_.ranks.max(std::max<std::int64_t>(most - 1, 0) / round_size(whole_) + 1));
  for (std::int64_t round = 0; round < rounds; ++round) {
    const auto share = [&](Counts counts) {
      for (std::int64_t& all : counts) all = all * (round + 1) / rounds - all * round / rounds;
      return counts;
    };
    move_round(particles, share(leaving_), share(coming_), rounds == 1);
  }
  return most > 0;
}

void Migration::move_round(ParticleStore& particles, const Counts& sent, const Counts& received,
                           bool is_only_round) {
  Device& device = particles.device();
  const WholeParticles all(particles);
  const int width = record_words(particles.format());
  const std::int64_t out = total(sent);
  const std::int64_t in = total(received);
  const ToOwner route{all.fields[Field::x], SlabOwner(whole_)};
  const std::uint32_t* gaps = is_only_round ? dispatcher_->list(out, route, sent, leavers_.data())
                                            : dispatcher_->list(particles.count(), route, sent);
  for_each(device, out, Depart{all, gaps, exchange_buffer_.outbox<Word>(out * width), width});
  for_each(device, in,
           Arrive{all, exchange_buffer_.send<Word>(sent, received, width), width, gaps, out,
                  particles.count()});
  particles.set_count(particles.count() + in - out);
  if (out > in) close_gaps(particles, gaps + in, out - in);
}

void Migration::close_gaps(ParticleStore& particles, const std::uint32_t* gaps,
                           std::int64_t count) {
  Device& device = particles.device();
  const Vacancies free{particles.view(),   particles.global_indices(), particles.count(),
                       free_slots_.data(), free_rows_.data(),          tickets_.data()};
  device.clear(tickets_.data(), tickets_.bytes());
  for_each(device, count, ListVacancy{free, gaps});
  for_each(device, count, LowerSlot{free, particles.declared_columns()});
  tally_each(device, particles.count(), PickSlots<LowerRow>{free.particles[Field::row], {free}});
}

}  // namespace gpusim
