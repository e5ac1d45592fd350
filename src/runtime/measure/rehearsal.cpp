#include "runtime/measure/rehearsal.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/overrun.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/detail/resources.h"
#include "runtime/argument_checks.h"
#include "runtime/bound_arguments.h"
#include "runtime/rules/misfits.h"

namespace metalloid::detail {
namespace {

// A kernel may write either value, but cannot write both to one place. The
// second is NaN in every float type.
constexpr std::byte first_poison{0x5a};
constexpr std::byte second_poison{0xff};

constexpr double shortest_sample_seconds = 3e-4;
constexpr double most_repeats = 200;

const KernelState& checked(const Kernel& kernel, const Plan& plan,
                           std::span<const Argument> arguments,
                           std::string_view operation) {
  const KernelState& state = *Access::state(kernel);
  state.planner().check(plan);
  const BoundArguments bound(state, plan, arguments);
  refuse_misfits(state, plan, arguments);
  ArgumentCheck::no_addresses(
      state, operation,
      "timing it would change the memory there, which has no scratch copy");
  if (plan.total_threads == 0) {
    throw LaunchError(formatted(
        "[{}] The grid {} is empty, so there is nothing to time. Give a grid "
        "with at least one thread.",
        operation, to_string(plan.threads)));
  }
  return state;
}

void fill(const Array& array, std::byte byte) {
  if (array.is_contiguous()) {
    array.device().default_stream().fill_bytes(array,
                                               static_cast<uint8_t>(byte));
  } else {
    array.write(std::vector(array.size_bytes(), byte));
  }
}

bool holds_only(const std::byte* bytes, uint64_t count, std::byte byte) {
  return std::all_of(bytes, bytes + count,
                     [byte](std::byte value) { return value == byte; });
}

}  // namespace

Rehearsal::Rehearsal(std::string operation, Kernel kernel, const Plan& plan,
                     std::span<const Argument> arguments,
                     const std::vector<std::string>& outputs)
    : operation_(std::move(operation)),
      kernel_(std::move(kernel)),
      originals_(arguments),
      scratch_(checked(kernel_, plan, arguments, operation_), arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = kernel_.parameters()[index];
    const Array* array = array_in(arguments[index]);
    if (is_rehearsed(*Access::state(kernel_), index) && array != nullptr) {
      buffers_.push_back({index, parameter.name, *array,
                          *array_in(scratch_.arguments()[index]),
                          Pieces(parameter, *array)});
    }
  }
  for (const std::string& name : outputs) {
    declare_output(name);
  }
}

size_t Rehearsal::buffer_named(const std::string& name) const {
  std::string names;
  for (size_t index = 0; index < buffers_.size(); ++index) {
    const Parameter& parameter = kernel_.parameters()[buffers_[index].argument];
    if (name == parameter.name ||
        (name == std::to_string(parameter.index) &&
         !is_resource(kernel_, buffers_[index].argument))) {
      return index;
    }
    names += formatted("{}'{}'", names.empty() ? "" : ", ", parameter.name);
  }
  throw ArgumentError(formatted(
      "[{}] '{}' is not a buffer that '{}' can write. {}.", operation_, name,
      kernel_.name(), names.empty() ? "It has none" : "Use one of: " + names));
}

void Rehearsal::declare_output(const std::string& name) {
  WritableBuffer& output = buffers_[buffer_named(name)];
  output.is_output = true;
  for (size_t index = 0; index < originals_.size(); ++index) {
    const Array* other = array_in(originals_[index]);
    if (index != output.argument && other != nullptr &&
        state_of(*other).reach.overlaps(state_of(output.original).reach)) {
      throw ArgumentError(formatted(
          "[{}] The output '{}' overlaps '{}', which poisoning it would ruin. "
          "Give it memory of its own, or leave it out of the outputs.",
          operation_, output.name, kernel_.parameters()[index].name));
    }
  }
}

std::vector<Values> Rehearsal::run(const Plan& plan, std::byte poison) const {
  for (const WritableBuffer& buffer : buffers_) {
    scratch_.restore(buffer.argument);
    if (buffer.is_output) {
      fill(buffer.copy, poison);
    }
  }
  const auto stray_write = [&](const std::string& array,
                               std::string_view remedy) {
    return CheckError(formatted(
        "[{}] With {} in groups of {}, '{}' writes outside {}, so it is not "
        "timed. {}",
        operation_, count_of(plan.total_threads, "thread"),
        to_string(plan.group_size), kernel_.name(),
        array.empty() ? "a private array" : "'" + array + "'", remedy));
  };
  try {
    kernel_.launch(plan, scratch_.arguments());
    kernel_.device().wait();
  } catch (const backend::StrayWrite& error) {
    throw stray_write(error.array(), error.what());
  }
  if (const auto argument = scratch_.take_overrun()) {
    throw stray_write(kernel_.parameters()[*argument].name,
                      "Compare the grid with the array's size.");
  }
  std::vector<Values> values;
  values.reserve(buffers_.size());
  for (const WritableBuffer& buffer : buffers_) {
    values.emplace_back(buffer.copy);
  }
  return values;
}

std::vector<Values> Rehearsal::results(const Plan& plan) const {
  return run(plan, second_poison);
}

std::vector<Values> Rehearsal::checked_results(const Plan& plan) const {
  if (std::ranges::none_of(buffers_, &WritableBuffer::is_output)) {
    return results(plan);
  }
  const std::vector<Values> first = run(plan, first_poison);
  std::vector<Values> second = results(plan);
  for (size_t index = 0; index < buffers_.size(); ++index) {
    if (buffers_[index].is_output) {
      check_written(buffers_[index], plan, first[index], second[index]);
    }
  }
  return second;
}

void Rehearsal::check_written(const WritableBuffer& buffer, const Plan& plan,
                              const Values& first, const Values& second) const {
  const Pieces& pieces = buffer.pieces;
  uint64_t unwritten = 0;
  uint64_t earliest = 0;
  for (uint64_t piece = 0; piece < pieces.count(); ++piece) {
    const uint64_t offset = pieces.offset_bytes(piece);
    if (holds_only(&first.bytes[offset], pieces.size_bytes(), first_poison) &&
        holds_only(&second.bytes[offset], pieces.size_bytes(), second_poison) &&
        unwritten++ == 0) {
      earliest = offset / pieces.size_bytes();
    }
  }
  if (unwritten != 0) {
    throw CheckError(
        formatted("[{}] With {}, '{}' leaves {} of the {} of '{}' unwritten, "
                  "first element {}, so it is not timed. Check whether the "
                  "grid counts threads or groups. A buffer that is only "
                  "updated is not an output.",
                  operation_, count_of(plan.total_threads, "thread"),
                  kernel_.name(), with_commas(unwritten),
                  count_of(pieces.count(), "element"), buffer.name,
                  with_commas(earliest)),
        pieces.count() - unwritten, pieces.count());
  }
}

double Rehearsal::seconds(const Plan& plan, double estimate) const {
  // On the state that it left, a kernel may find that it has nothing to do. So
  // each timed launch starts from the caller's.
  bool has_state = false;
  for (const WritableBuffer& buffer : buffers_) {
    if (!buffer.is_output) {
      scratch_.restore(buffer.argument);
      has_state = true;
    }
  }
  return seconds_of(
      kernel_.device(),
      [&] { launch_for_timing(kernel_, plan, scratch_.arguments()); },
      has_state ? 0 : estimate);
}

void launch_for_timing(const Kernel& kernel, const Plan& plan,
                       std::span<const Argument> arguments) {
  KernelState& state = *Access::state(kernel);
  const BoundArguments bound(state, plan, arguments);
  const backend::Launch launch = bound.launch();
  state.function_for(launch).launch(launch, *state.device->default_queue);
}

double seconds_of(const Device& device, const std::function<void()>& work,
                  double estimate) {
  InterruptScope::poll();
  const double repeats =
      estimate > 0 ? std::min(std::ceil(shortest_sample_seconds / estimate),
                              most_repeats)
                   : 1;
  const double seconds = Access::state(device)->default_queue->seconds_of([&] {
    for (int done = 0; done < static_cast<int>(repeats); ++done) {
      work();
    }
  });
  return std::max(seconds, 1e-9) / repeats;
}

double quantile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  const double place = share * static_cast<double>(samples.size() - 1);
  return std::lerp(samples[static_cast<size_t>(place)],
                   samples[static_cast<size_t>(std::ceil(place))],
                   place - std::floor(place));
}

}  // namespace metalloid::detail
