#pragma once

#include <cstdint>

#include "layouts/view.hpp"

namespace gpusim {

/// One field of every particle, in a layout known only at run time.
struct FieldView {
  Word* first = nullptr;  ///< Null where the field is not stored.
  int width = 1;
  int lanes = 1;

  [[nodiscard]] GPUSIM_HD Word& operator[](std::int64_t slot) const {
    return first[word_index(slot, 0, width, lanes)];
  }
  [[nodiscard]] GPUSIM_HD float get(std::int64_t slot) const { return as_float((*this)[slot]); }
  GPUSIM_HD void set(std::int64_t slot, float value) const { (*this)[slot] = as_word(value); }
};

/// Reaches particles word by word. Work outside the step's hot path uses it, and so is compiled
/// once and not once for each layout. Compact particles have no fields, and can only be read:
/// through position(), velocity() and row().
class AnyView {
 public:
  AnyView(const Mapping& mapping, const ParticlePointers& pointers)
      : codec_(pointers.positions),
        velocity_remainders_(pointers.velocity_remainders),
        compact_(pointers.compact.particles) {
    for (int field = 0; field < kFieldCount; ++field) {
      const auto [column, member] = mapping.place(static_cast<Field>(field));
      if (Word* words = pointers.column[column]) {
        const int width = mapping.columns[column].width;
        fields_[field] = {words + word_index(0, member, width, mapping.lanes), width,
                          mapping.lanes};
      }
    }
  }

  [[nodiscard]] GPUSIM_HD const FieldView& operator[](Field field) const {
    return fields_[static_cast<int>(field)];
  }
  /// As the layout has it: to the nearest floats.
  [[nodiscard]] GPUSIM_HD Vec3 position(std::int64_t slot) const {
    if (compact_.exist()) return compact_.position(slot);
    return {fields_[0].get(slot), fields_[1].get(slot), fields_[2].get(slot)};
  }
  [[nodiscard]] GPUSIM_HD Vec3 velocity(std::int64_t slot) const {
    if (compact_.exist()) return compact_.velocity(slot);
    return {fields_[3].get(slot), fields_[4].get(slot), fields_[5].get(slot)};
  }
  [[nodiscard]] GPUSIM_HD std::uint64_t row(std::int64_t slot) const {
    return compact_.exist() ? slot : (*this)[Field::row][slot];
  }

  /// With one field from elsewhere.
  [[nodiscard]] AnyView with(Field field, const FieldView& values) const {
    AnyView changed = *this;
    changed.fields_[static_cast<int>(field)] = values;
    return changed;
  }

  /// Returns use(the position in its codec's type). `stored` is position(slot).
  template <class Use>
  [[nodiscard]] GPUSIM_HD auto with_position(std::int64_t slot, const Vec3& stored, Use use) const {
    return codec_.visit([&](const auto& codec) { return use(codec.decode(slot, stored)); });
  }

  /// Likewise, and stores what `moved` returns as the position. Returns the new position(slot).
  template <class Move>
  GPUSIM_HD Vec3 move(std::int64_t slot, const Vec3& stored, Move moved) const {
    const Vec3 to = codec_.visit(
        [&](const auto& codec) { return codec.encode(slot, moved(codec.decode(slot, stored))); });
    fields_[0].set(slot, to.x);
    fields_[1].set(slot, to.y);
    fields_[2].set(slot, to.z);
    return to;
  }

  [[nodiscard]] GPUSIM_HD Triple<double> exact_position(std::int64_t slot) const {
    return with_position(slot, position(slot), [](const auto& x) { return in_doubles(x); });
  }

  /// Null unless the positions are extended.
  [[nodiscard]] GPUSIM_HD const ColumnView<float>& remainders() const { return codec_.values; }
  [[nodiscard]] GPUSIM_HD bool is_extended() const { return codec_.codec == Codec::extended; }

  /// Zero unless they are.
  [[nodiscard]] GPUSIM_HD float remainder(std::int64_t slot, int axis) const {
    return is_extended() ? remainders()(slot, axis) : 0;
  }
  [[nodiscard]] GPUSIM_HD Vec3 remainder(std::int64_t slot) const {
    return {remainder(slot, 0), remainder(slot, 1), remainder(slot, 2)};
  }

  [[nodiscard]] GPUSIM_HD bool has_velocity_remainders() const {
    return velocity_remainders_.first != nullptr;
  }

  /// With its remainder, if it has one.
  [[nodiscard]] GPUSIM_HD Triple<double> exact_velocity(std::int64_t slot) const {
    if (!has_velocity_remainders()) return in_doubles(velocity(slot));
    return in_doubles(ExtendedCodec(velocity_remainders_).decode(slot, velocity(slot)));
  }

  /// Keeps as much of it as the run can. Returns the new velocity(slot).
  GPUSIM_HD Vec3 set_velocity(std::int64_t slot, const Triple<double>& exact) const {
    const Extended<Vec3> split = split_each(exact, [](double v) { return split_coordinate(v); });
    return set_rounded_velocity(slot, has_velocity_remainders()
                                          ? ExtendedCodec(velocity_remainders_).encode(slot, split)
                                          : split.rounded);
  }

  /// Stores kicked(the velocity), which is in doubles if it has a remainder, and else in floats.
  /// Returns the new velocity(slot).
  template <class Kick>
  GPUSIM_HD Vec3 kick(std::int64_t slot, Kick kicked) const {
    return has_velocity_remainders() ? set_velocity(slot, kicked(exact_velocity(slot)))
                                     : set_rounded_velocity(slot, kicked(velocity(slot)));
  }

 private:
  GPUSIM_HD Vec3 set_rounded_velocity(std::int64_t slot, const Vec3& rounded) const {
    fields_[3].set(slot, rounded.x);
    fields_[4].set(slot, rounded.y);
    fields_[5].set(slot, rounded.z);
    return rounded;
  }

  FieldView fields_[kFieldCount];
  AnyCodec codec_;
  ColumnView<float> velocity_remainders_;
  CompactParticles compact_;
};

}  // namespace gpusim
