#pragma once

#include <cstdint>

#include "layouts/extended.hpp"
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
/// once and not once for each layout.
class AnyView {
 public:
  AnyView(const Mapping& mapping, const ColumnPointers& pointers, Vec3* remainders = nullptr)
      : remainders_(remainders) {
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
  [[nodiscard]] GPUSIM_HD Vec3 position(std::int64_t slot) const {
    return {fields_[0].get(slot), fields_[1].get(slot), fields_[2].get(slot)};
  }
  [[nodiscard]] GPUSIM_HD Vec3 velocity(std::int64_t slot) const {
    return {fields_[3].get(slot), fields_[4].get(slot), fields_[5].get(slot)};
  }

  /// With one field from elsewhere.
  [[nodiscard]] AnyView with(Field field, const FieldView& values) const {
    AnyView changed = *this;
    changed.fields_[static_cast<int>(field)] = values;
    return changed;
  }

  /// Whether the positions have remainders: see extended.hpp.
  [[nodiscard]] GPUSIM_HD bool is_extended() const { return remainders_ != nullptr; }
  [[nodiscard]] GPUSIM_HD Vec3& remainder_of_row(Row row) const { return remainders_[row]; }
  [[nodiscard]] GPUSIM_HD Vec3 remainder(std::int64_t slot) const {
    return is_extended() ? remainders_[(*this)[Field::row][slot]] : Vec3{};
  }

 private:
  FieldView fields_[kFieldCount];
  Vec3* remainders_;
};

}  // namespace gpusim
