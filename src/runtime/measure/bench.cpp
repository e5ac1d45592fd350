#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "runtime/measure/rehearsal.h"

namespace metalloid {
namespace detail {
namespace {

constexpr size_t fewest_samples = 5;
constexpr size_t most_samples = 10000;
constexpr double most_seconds = 3600;

// Well past the size of any cache.
constexpr uint64_t max_copy_bytes = uint64_t{512} << 20;

constexpr std::string_view copy_source = R"(
kernel void copy(device uint4* to, device const uint4* from,
                 uint i [[thread_position_in_grid]]) {
  to[i] = from[i];
})";

/// `sample` is given an estimate of its own result.
std::vector<double> sample_for(double seconds,
                               const std::function<double(double)>& sample) {
  const double estimate = sample(sample(0));
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::vector<double> samples;
  while (samples.size() < fewest_samples ||
         (samples.size() < most_samples &&
          std::chrono::steady_clock::now() < end)) {
    samples.push_back(sample(estimate));
  }
  return samples;
}

/// The faster of the device's own copy and a kernel's. On the CPU, only the
/// kernel uses every core.
double copy_rate(const Device& device, uint64_t bytes_moved, double seconds) {
  const uint64_t vectors =
      std::max<uint64_t>(std::min({bytes_moved / 2, max_copy_bytes,
                                   device.limits().max_buffer_bytes}) /
                             16,
                         1);
  const Array from = device.empty({vectors, 4}, DType::uint32);
  const Array to = device.empty({vectors, 4}, DType::uint32);
  const Stream stream = device.default_stream();
  stream.fill_bytes(from, 1);
  const Kernel kernel = device.compile(copy_source).kernel("copy");
  const Plan plan = kernel.plan(Threads(vectors));
  const std::vector<Argument> arguments = {to, from};
  const auto median_of = [&](const std::function<void()>& copy) {
    return quantile(sample_for(seconds / 8,
                               [&](double estimate) {
                                 return seconds_of(device, copy, estimate);
                               }),
                    0.5);
  };
  return 2 * static_cast<double>(from.size_bytes()) /
         std::min(median_of([&] { stream.copy(from, to); }), median_of([&] {
                    launch_for_timing(kernel, plan, arguments);
                  }));
}

uint64_t count_changed(const Pieces& pieces, const Values& before,
                       const Values& after) {
  uint64_t changed = 0;
  for (uint64_t piece = 0; piece < pieces.count(); ++piece) {
    const uint64_t offset = pieces.offset_bytes(piece);
    changed += std::memcmp(&before.bytes[offset], &after.bytes[offset],
                           pieces.size_bytes()) != 0
                   ? 1
                   : 0;
  }
  return changed;
}

void compare_with_reference(const Kernel& kernel, const WritableBuffer& buffer,
                            const Values& result, const Array& reference,
                            const ResultTolerance& tolerance) {
  if (reference.size() != result.size() ||
      (reference.dtype() == DType::complex64) !=
          (result.dtype == DType::complex64)) {
    throw ArgumentError(
        formatted("[bench] The reference for '{}' has {} of {}, but the buffer "
                  "has {} of {}. Give one for each element.",
                  buffer.name, count_of(reference.size(), "element"),
                  name_of(reference.dtype()), with_commas(result.size()),
                  name_of(result.dtype)),
        reference.size(), result.size());
  }
  if (const auto found =
          difference(result, Values(reference), buffer.pieces, tolerance)) {
    throw CheckError(formatted(
        "[bench] '{}' is not timed, because '{}' differs from its reference in "
        "{}. Check the kernel and its grid, or give a wider tolerance.",
        kernel.name(), buffer.name, *found));
  }
}

std::vector<BenchBuffer> verify(const Kernel& kernel, const Plan& plan,
                                const Rehearsal& rehearsal,
                                const BenchOptions& options) {
  const std::vector<Values> results = rehearsal.checked_results(plan);
  std::vector<BenchBuffer> reports;
  for (const WritableBuffer& buffer : rehearsal.buffers()) {
    const uint64_t written =
        buffer.is_output ? buffer.pieces.count()
                         : count_changed(buffer.pieces, Values(buffer.original),
                                         results[reports.size()]);
    reports.push_back(
        {buffer.name, buffer.pieces.count(), written, buffer.is_output});
  }
  for (const auto& [name, reference] : options.reference) {
    const size_t index = rehearsal.buffer_named(name);
    compare_with_reference(kernel, rehearsal.buffers()[index], results[index],
                           reference, options.tolerance);
    reports[index].matches_reference = true;
  }
  return reports;
}

/// Memory that is given twice, or broadcast, counts once. So does memory that
/// is also writable: it is counted as state.
uint64_t input_bytes(const Kernel& kernel,
                     std::span<const Argument> arguments) {
  std::vector<Extent> counted;
  uint64_t total = 0;
  for (const bool is_input : {false, true}) {
    for (size_t index = 0; index < arguments.size(); ++index) {
      const Array* array = array_in(arguments[index]);
      if (array == nullptr ||
          Access::state(kernel)->may_write(index) == is_input) {
        continue;
      }
      const Extent reach = state_of(*array).reach;
      const auto overlaps = [&](Extent other) { return reach.overlaps(other); };
      if (is_input && std::ranges::none_of(counted, overlaps)) {
        total += std::min(array->size_bytes(), reach.size_bytes());
      }
      counted.push_back(reach);
    }
  }
  return total;
}

BenchResult measure(const Kernel& kernel, const Plan& plan,
                    std::span<const Argument> arguments,
                    const BenchOptions& options) {
  const Rehearsal rehearsal("bench", kernel, plan, arguments, options.outputs);
  BenchResult result = {.plan = plan,
                        .buffers = verify(kernel, plan, rehearsal, options),
                        .bytes_moved = input_bytes(kernel, arguments)};
  for (size_t index = 0; index < result.buffers.size(); ++index) {
    const BenchBuffer& buffer = result.buffers[index];
    result.bytes_moved += (buffer.is_output ? 1 : 2) * buffer.elements_written *
                          rehearsal.buffers()[index].pieces.size_bytes();
  }
  const std::vector<double> samples = sample_for(
      options.seconds,
      [&](double estimate) { return rehearsal.seconds(plan, estimate); });
  result.samples = samples.size();
  result.min_seconds = quantile(samples, 0);
  result.median_seconds = quantile(samples, 0.5);
  result.spread = (quantile(samples, 0.75) - quantile(samples, 0.25)) /
                  result.median_seconds;
  result.bytes_per_second =
      static_cast<double>(result.bytes_moved) / result.median_seconds;
  return result;
}

}  // namespace
}  // namespace detail

BenchResult Kernel::bench(const Plan& plan, std::span<const Argument> arguments,
                          const BenchOptions& options) const {
  detail::check_tolerance(options.tolerance, "bench");
  if (!(options.seconds >= 0 && options.seconds <= detail::most_seconds)) {
    throw ArgumentError(
        formatted("[bench] The time to spend is {} seconds. Give from 0 to {}.",
                  options.seconds, detail::most_seconds));
  }
  BenchResult result = detail::measure(*this, plan, arguments, options);
  result.copy_bytes_per_second =
      detail::copy_rate(device(), result.bytes_moved, options.seconds);
  return result;
}

}  // namespace metalloid
