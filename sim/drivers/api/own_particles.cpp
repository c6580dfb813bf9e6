#include "sim/drivers/api/own_particles.hpp"

#include <algorithm>
#include <cstring>

#include "io/input/fault.hpp"
#include "kernels/backend/mpi/world.hpp"

namespace gpusim::api {
namespace {

/// Serves arrays to the host: on one rank as they are asked for, and on several dealt out evenly.
class Dealer {
 public:
  Dealer(const Particles& particles, const Ranks& ranks)
      : ranks_(ranks), starts_(Ranks::starts_of(ranks.join(Counts{particles.count}))) {
    try {
      device_ = particles.memory == Memory::device ? open_gpu(node_ranks(ranks).rank) : open_cpu();
    } catch (const NoGpu& fault) {
      refuse("the arrays are said to be on a GPU, but there is no usable one: {}", fault.what());
    }
  }

  [[nodiscard]] std::int64_t total() const { return starts_.back(); }

  /// Nothing where no rank gives such an array.
  [[nodiscard]] std::optional<NumberArray> describe(const std::string& name, const void* data,
                                                    NumberType type, int width) const {
    const int bytes = static_cast<int>(ranks_.max(data == nullptr ? 0 : type.bytes));
    if (bytes == 0) return std::nullopt;
    if (given().count > 0 && (data == nullptr || type.bytes != bytes))
      refuse("arrays: {}: the ranks must all give it, and in one precision", name);
    const auto row_bytes = static_cast<std::uint64_t>(width) * bytes;
    return NumberArray{
        "arrays: " + name,
        total(),
        width,
        {type.kind, bytes},
        RawLocation{.file = {}, .row_bytes = row_bytes, .read = reader(data, row_bytes)}};
  }

 private:
  [[nodiscard]] decltype(RawLocation::read) reader(const void* data,
                                                   std::uint64_t row_bytes) const {
    if (ranks_.are_several())
      return std::bind_front(&Share::read, std::make_shared<const Share>(deal(data, row_bytes)));
    return [data, device = device_](std::uint64_t offset, std::size_t bytes, void* destination) {
      device->copy(destination, static_cast<const char*>(data) + offset, bytes);
      device->synchronize();
    };
  }

  /// The bytes of this rank's rows, and of the first row of all, which the others are held to.
  struct Share {
    std::uint64_t start;
    std::string own, first_row;

    void read(std::uint64_t offset, std::size_t bytes, void* destination) const {
      const bool is_own = offset >= start && offset + bytes <= start + own.size();
      if (!is_own && offset + bytes > first_row.size())
        throw std::logic_error("a rank read another's rows");
      std::memcpy(destination, is_own ? &own[offset - start] : &first_row[offset], bytes);
    }
  };

  [[nodiscard]] Interval given(int rank) const {
    return {starts_[rank], starts_[rank + 1] - starts_[rank]};
  }
  [[nodiscard]] Interval given() const { return given(ranks_.rank); }

  [[nodiscard]] Share deal(const void* data, std::uint64_t row_bytes) const {
    std::string rows(given().count * row_bytes, '\0');
    device_->copy(rows.data(), data, rows.size());
    device_->synchronize();

    const Interval own = ranks_.share(total());
    Counts sent;
    Counts received;
    for (int rank = 0; rank < ranks_.count; ++rank) {
      sent.push_back(given().within(ranks_.share(total(), rank)).count);
      received.push_back(given(rank).within(own).count);
    }
    Share share{own.first * row_bytes, std::string(own.count * row_bytes, '\0'), {}};
    ranks_.exchange(rows.data(), sent, share.own.data(), received, row_bytes);
    rows.copy(&share.own[Ranks::starts_of(received)[ranks_.rank] * row_bytes],
              sent[ranks_.rank] * row_bytes, Ranks::starts_of(sent)[ranks_.rank] * row_bytes);
    share.first_row =
        std::ranges::max(ranks_.gather(given().first == 0 ? rows.substr(0, row_bytes) : ""));
    return share;
  }

  Ranks ranks_;
  Counts starts_;  ///< Of the rows that each rank gives.
  std::shared_ptr<Device> device_;
};

}  // namespace

ParticleFile as_input(const Particles& particles, const Ranks& ranks) {
  if (particles.count < 0) refuse("arrays: the count is {}", particles.count);
  const Dealer dealer(particles, ranks);
  check_particle_count(static_cast<double>(dealer.total()), "arrays");
  const auto numbers = [&](const char* name, const Numbers& given, int width) {
    return dealer.describe(name, given.data, {NumberKind::floating, given.is_double ? 8 : 4},
                           width);
  };

  ParticleBlock block;
  block.count = dealer.total();
  const std::optional<NumberArray> position = numbers("position", particles.position, 3);
  if (!position) refuse("arrays: position: missing");
  block.position = {*position};
  if (const auto velocity = numbers("velocity", particles.velocity, 3))
    block.velocity = {*velocity};
  block.mass = numbers("mass", particles.mass, 1);
  block.id = dealer.describe("id", particles.id, {NumberKind::unsigned_integer, 8}, 1);

  ParticleFile input;
  input.facts.format = "the caller's arrays";
  input.count = block.count;
  input.types = {{block.type, block.count}};
  input.blocks = {block};
  return input;
}

}  // namespace gpusim::api
