#pragma once

#include "io/config/key.hpp"

// What some rows of the key table need beyond a type and a member.

namespace gpusim::config {

// Readers. Each returns nothing for a key that was not given, and throws InputError.

Value read_by_type(KeyReader& keys, const Key& key, const Config& so_far);
Value read_format_version(KeyReader& keys, const Key& key, const Config& so_far);
Value read_even(KeyReader& keys, const Key& key, const Config& so_far);
Value read_dataset_names(KeyReader& keys, const Key& key, const Config& so_far);
Value read_vector(KeyReader& keys, const Key& key, const Config& so_far);
Value read_spectrum(KeyReader& keys, const Key& key, const Config& so_far);
Value read_output_times(KeyReader& keys, const Key& key, const Config& so_far);
Value read_redshifts(KeyReader& keys, const Key& key, const Config& so_far);  ///< As times.
Value read_slurm_name(KeyReader& keys, const Key& key, const Config& so_far);
Value read_slurm_time(KeyReader& keys, const Key& key, const Config& so_far);
Value read_warning_seconds(KeyReader& keys, const Key& key, const Config& so_far);

// Keys that are not one member each.

Value get_format_version(const Config& config, const Key& key);
Value get_spectrum(const Config& config, const Key& key);
void set_spectrum(Config& config, const Key& key, const Value& name);
Value get_nothing(const Config& config, const Key& key);
void set_redshifts(Config& config, const Key& key, const Value& times);
Value get_fields(const Config& config, const Key& key);
void set_fields(Config& config, const Key& key, const Value& fields);
Value get_variant(const Config& config, const Key& key);
void set_variant(Config& config, const Key& key, const Value& variant);

}  // namespace gpusim::config
