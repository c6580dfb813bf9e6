#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "layouts/host_device.hpp"
#include "layouts/interval.hpp"

namespace gpusim {

/// One for each rank.
using Counts = std::vector<std::int64_t>;

/// What a collective call throws once another rank has failed. It is no std::exception, so that
/// only main() and the library's entry points catch it.
struct PeerFailed {};

/// The processes that share a run, and which of them this is. The default is one alone.
///
/// The calls from check_in() on are collective: all ranks must make them, in the same order. For
/// one alone they cost nothing.
struct Ranks {
  int rank = 0;
  int count = 1;
  int group = 0;  ///< Which communicator: 0 for all of the job's processes, else a RankGroup's.

  [[nodiscard]] bool are_several() const { return count > 1; }
  [[nodiscard]] bool is_first() const { return rank == 0; }

  /// A rank's part of `total` items, which are dealt out evenly and in order. It may be empty.
  [[nodiscard]] GPUSIM_HD Interval share(std::int64_t total, int of) const {
    const std::int64_t first = total * of / count;
    return {first, total * (of + 1) / count - first};
  }
  [[nodiscard]] Interval share(std::int64_t total) const { return share(total, rank); }

  /// The rank whose share holds an item.
  template <class Index>
  [[nodiscard]] GPUSIM_HD int owner(Index item, Index total) const {
    return static_cast<int>(((item + 1) * count - 1) / total);
  }

  /// Waits for all. Every other collective call starts with it, and a rank that fails answers it,
  /// so that none waits for ever.
  void check_in() const;

  /// In place. Sums are modulo 2^64.
  void sum_all(std::span<std::uint64_t> words) const;
  void max_all(std::span<std::uint64_t> words) const;

  [[nodiscard]] std::uint64_t sum(std::uint64_t word) const {
    sum_all({&word, 1});
    return word;
  }
  [[nodiscard]] std::uint64_t max(std::uint64_t word) const {
    max_all({&word, 1});
    return word;
  }
  [[nodiscard]] bool any(bool is_so) const { return max(is_so ? 1 : 0) != 0; }

  /// In the order of the ranks, so that the bits repeat.
  [[nodiscard]] double sum_in_order(double term) const {
    double total = 0;
    for (const double each : join(std::vector{term})) total += each;
    return total;
  }

  /// Every rank's text.
  [[nodiscard]] std::vector<std::string> gather(const std::string& text) const;

  /// Every rank's values, end to end.
  template <class T>
  [[nodiscard]] std::vector<T> join(const std::vector<T>& values) const {
    std::string bytes;
    for (const std::string& each :
         gather({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)})) {
      bytes += each;
    }
    std::vector<T> all(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(all.data()), bytes.size());
    return all;
  }

  /// From what this rank has for each, to what each has for this one.
  [[nodiscard]] Counts swap_counts(const Counts& sent) const;

  /// Both arrays hold their items rank after rank. What a rank has for itself is not copied.
  void exchange(const void* out, const Counts& sent, void* in, const Counts& received,
                std::size_t item_bytes) const;

  /// Gives list r to rank r, and returns the lists that came.
  template <class T>
  [[nodiscard]] std::vector<std::vector<T>> deliver(std::vector<std::vector<T>> lists) const {
    std::vector<T> own;
    own.swap(lists[rank]);
    Counts sent;
    std::vector<T> out;
    for (const std::vector<T>& list : lists) {
      sent.push_back(std::ssize(list));
      out.insert(out.end(), list.begin(), list.end());
    }
    const Counts received = swap_counts(sent);
    std::vector<T> in(starts_of(received).back());
    exchange(out.data(), sent, in.data(), received, sizeof(T));
    auto next = in.begin();
    for (int from = 0; from < count; next += received[from++]) {
      lists[from].assign(next, next + received[from]);
    }
    own.swap(lists[rank]);
    return lists;
  }

  /// Where each rank's items start, and then their number.
  static Counts starts_of(const Counts& counts) {
    Counts starts{0};
    for (const std::int64_t each : counts) starts.push_back(starts.back() + each);
    return starts;
  }
};

}  // namespace gpusim
