#include "ops/call.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "metalloid/detail/native.h"
#include "metalloid/error.h"

namespace metalloid::ops {
namespace {

void check_tuning(const Call& call, const Tuning& tuning) {
  const auto check = [&](std::string_view name, uint32_t value, uint32_t limit,
                         bool counts_threads) {
    if (value == 0 || value > limit ||
        (counts_threads && !std::has_single_bit(value))) {
      throw ArgumentError(
          call.message(fmt::format(
              "The tuning's {} is {}. Give {} from 1 to {}.", name, value,
              counts_threads ? "a power of two" : "a number", limit)),
          value, limit);
    }
  };
  check("max_lanes", tuning.max_lanes, 1024, true);
  check("min_lanes", tuning.min_lanes, 1024, true);
  check("group_size", tuning.group_size, 1024, true);
  check("packs", tuning.packs, 16, false);
  check("rows_ahead", tuning.rows_ahead, 8, false);
  check("tiles_per_part", tuning.tiles_per_part, 1024, false);
  check("rows_per_sum", tuning.rows_per_sum, 1024, false);
}

Tuning fitted(Tuning tuning, const Limits& limits) {
  const auto limit = static_cast<uint32_t>(std::bit_floor(std::min(
      {limits.max_group_size, limits.max_threads_per_axis.x, uint64_t{1024}})));
  tuning.max_lanes = std::min(tuning.max_lanes, limit);
  tuning.min_lanes = std::min(tuning.min_lanes, tuning.max_lanes);
  tuning.group_size = std::min(tuning.group_size, limit);
  return tuning;
}

}  // namespace

Tuning Tuning::for_target(Target target) {
  if (target == Target::cpu) {
    // Threads that never wait for each other run as plain loops.
    return {.max_lanes = 1, .packs = 8, .rows_ahead = 1, .tiles_per_part = 128};
  }
  return {};
}

Call::Call(std::string_view name, std::string_view first_name,
           const Array& first, const Options& options)
    : name_(name),
      first_name_(first_name),
      first_(first),
      options_(options),
      device_(first.device()),
      stream_(options.stream ? *options.stream : device_.default_stream()),
      tuning_(
          options.tuning.value_or(Tuning::for_target(device_.info().target))) {
  const DType dtype = first.dtype();
  if (dtype != DType::float32 && dtype != DType::float16 &&
      dtype != DType::bfloat16) {
    throw ArgumentError(message(
        fmt::format("{} is an array of {}. Convert it to float32, float16 or "
                    "bfloat16.",
                    first_name, name_of(dtype))));
  }
  if (stream_.device() != device_) {
    throw ArgumentError(message(fmt::format(
        "The stream is on {}, but {} is on {}. Use a stream of that device.",
        stream_.device().name(), first_name, device_.name())));
  }
  if (options.tuning) {
    check_tuning(*this, tuning_);
  }
  tuning_ = fitted(tuning_, device_.limits());
  if (checks_every_launch()) {
    checks_.emplace(CheckOptions{.waive = {"limit"}});
  }
}

uint64_t Call::busy_groups() const {
  // Not the CPU's thread count, which would make the bits depend on it.
  return device_.info().target == Target::cpu ? 1
                                              : device_.info().compute_units;
}

uint64_t Call::max_cluster_size() const {
  // The checker runs one group at a time.
  return checks_ ? 1 : detail::max_cluster_size(device_);
}

Array Call::scratch(Shape shape, DType dtype) const {
  return stream_.scratch(std::move(shape), dtype);
}

Array Call::nothing(DType dtype) const {
  return device_.wrap({.shape = {0}, .dtype = dtype});
}

std::string Call::message(const std::string& cause_and_remedy) const {
  return fmt::format("[{}] {}", name_, cause_and_remedy);
}

size_t Call::axis(int given) const {
  const auto count = static_cast<int>(first_.shape().size());
  if (given < -count || given >= count) {
    throw ArgumentError(message(fmt::format(
        "{} has shape {}, so it has no axis {}. {}", first_name_,
        to_string(first_.shape()), given,
        count == 0
            ? "Give an array with at least one axis."
            : fmt::format("Give one from {} to {}.", -count, count - 1))));
  }
  return static_cast<size_t>(given < 0 ? given + count : given);
}

void Call::require_device(std::string_view name, const Array& array) const {
  if (array.device() != device_) {
    throw ArgumentError(message(
        fmt::format("{} is on {}, but {} is on {}. Move them to one device.",
                    name, array.device().name(), first_name_, device_.name())));
  }
}

void Call::require_shape(std::string_view name, const Array& array,
                         const Shape& shape) const {
  require_device(name, array);
  if (array.shape() != shape) {
    throw ArgumentError(message(fmt::format(
        "{} has shape {}, but {} has shape {}. Give {} the shape {}.", name,
        to_string(array.shape()), first_name_, to_string(first_.shape()), name,
        to_string(shape))));
  }
}

void Call::require(std::string_view name, const Array& array,
                   const Shape& shape, DType dtype) const {
  require_shape(name, array, shape);
  if (array.dtype() != dtype) {
    throw ArgumentError(
        message(fmt::format("{} is an array of {}, but must be {}. Convert it.",
                            name, name_of(array.dtype()), name_of(dtype))));
  }
}

}  // namespace metalloid::ops
