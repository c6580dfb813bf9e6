#include "kernels/particles/particle_store.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include "kernels/backend/counting_device.hpp"

namespace gpusim {
namespace {

int stored_width(const Column& column, const ParticleFormat& format) {
  if (format.codec == Codec::compact) return 0;
  return column.holds_only_mass() && !format.with_mass ? 0 : column.width;
}

/// Never zero for a table, since a null one stands for a single rank.
std::int64_t index_count(const ParticleFormat& format, std::int64_t capacity) {
  return format.with_global_indices ? std::max<std::int64_t>(capacity, 1) : 0;
}

template <class T>
void grow(Device& device, Buffer<T>& values, std::int64_t size) {
  Buffer<T> larger(device, size);
  if (values.size() > 0) device.copy(larger.data(), values.data(), values.bytes());
  values = std::move(larger);
}

[[noreturn]] void refuse(const ColumnSpec& column, const char* why) {
  throw std::logic_error("the column \"" + std::string(column.name) + "\" " + why);
}

}  // namespace

ParticleFormat ParticleFormat::with(const ColumnSpecs& more) const {
  ParticleFormat wider = *this;
  for (const ColumnSpec& column : more) {
    const ColumnSpecs known = wider.columns();
    const auto same = std::ranges::find(known, column.name, &ColumnSpec::name);
    if (same != known.end()) {
      if (*same != column) refuse(column, "is declared in two different ways");
      continue;
    }
    if (column.width < 1) refuse(column, "has no members");
    if (known.size() == ColumnTable::kMostColumns)
      refuse(column, "is one more than a run can have");
    wider.declared.push_back(column);
  }
  return wider;
}

ColumnSpecs ParticleFormat::columns() const {
  ColumnSpecs all = declared;
  if (const ColumnSpec own = column_of(codec); own.width > 0) all.insert(all.begin(), own);
  return all;
}

ParticleStore::Declared::Declared(Device& device, const ColumnSpec& column, std::int64_t capacity)
    : spec(column), values(device, padded_count(capacity) * column.width * column.member_bytes) {
  if (values.size() > 0) device.clear(values.data(), values.bytes());
}

AnyColumn ParticleStore::Declared::view() const {
  return {values.data(), values.size() / spec.width / spec.member_bytes, spec.width,
          spec.member_bytes};
}

ParticleStore::ParticleStore(Device& device, const Mapping& mapping, std::int64_t count,
                             const ParticleFormat& format, std::int64_t capacity)
    : device_(&device),
      mapping_(&mapping),
      format_(format),
      count_(count),
      capacity_(std::max(count, capacity)),
      global_indices_(device, index_count(format, capacity_)) {
  for (int c = 0; c < kFieldCount; ++c)
    fields_[c] = {device, stored_width(mapping.columns[c], format) * padded_count(capacity_)};
  if (is_compact()) compact_ = {device, format.compact};
  declare({});
}

std::uint64_t ParticleStore::bytes_for(const Mapping& mapping, std::int64_t capacity,
                                       const ParticleFormat& format) {
  return bytes_held_by<ParticleStore>(mapping, capacity, format);
}

void ParticleStore::reserve(std::int64_t count) {
  if (count <= capacity_) return;
  if (count > kMostSlots) throw std::runtime_error("a slab has 2^32 particles: use more ranks");
  capacity_ = capacity_for(count);
  for (int c = 0; c < kFieldCount; ++c) {
    grow(*device_, fields_[c],
         stored_width(mapping_->columns[c], format_) * padded_count(capacity_));
  }
  grow(*device_, global_indices_, index_count(format_, capacity_));
  for (Declared& column : declared_) {
    Declared larger(*device_, column.spec, capacity_);
    const AnyColumn from = column.view();
    for (int member = 0; member < from.width && from.stride > 0; ++member) {
      device_->copy(larger.view().address(0, member), from.address(0, member),
                    from.stride * from.member_bytes);
    }
    column = std::move(larger);
  }
}

void ParticleStore::declare(const ColumnSpecs& columns) {
  format_ = format_.with(columns);
  const ColumnSpecs all = format_.columns();
  while (declared_.size() < all.size())
    declared_.emplace_back(*device_, all[declared_.size()], capacity_);
}

std::uint64_t ParticleStore::bytes() const {
  return bytes_for(*mapping_, count_, format_) -
         index_count(format_, count_) * sizeof(std::uint64_t);
}

std::uint64_t ParticleStore::bytes_per_particle() const {
  return bytes_for(*mapping_, 1, {format_.with_mass}) / padded_count(1);
}

ParticlePointers ParticleStore::pointers() const {
  ParticlePointers pointers;
  for (int c = 0; c < kFieldCount; ++c) pointers.column[c] = fields_[c].data();
  pointers.positions.codec = format_.codec;
  if (is_compact()) pointers.compact = compact_.pointers(format_.compact, *mapping_);
  for (const Declared& column : declared_) {
    const AnyColumn any = column.view();
    const ColumnView<float> floats{reinterpret_cast<float*>(any.first), any.stride};
    if (column.spec == column_of(format_.codec)) pointers.positions.values = floats;
    if (column.spec == kVelocityRemainder) pointers.velocity_remainders = floats;
  }
  return pointers;
}

ColumnTable ParticleStore::declared_columns() const {
  ColumnTable table;
  for (const Declared& column : declared_) table.columns[table.count++] = column.view();
  return table;
}

AnyColumn ParticleStore::find(const ColumnSpec& column) const {
  const auto found = std::ranges::find(declared_, column, &Declared::spec);
  if (found == declared_.end()) refuse(column, "has not been declared: list it in columns()");
  return found->view();
}

}  // namespace gpusim
