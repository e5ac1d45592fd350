#include "metalloid/sequence.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "base/format.h"
#include "base/numerals.h"
#include "runtime/argument_checks.h"
#include "runtime/bound_arguments.h"
#include "runtime/kernel_check.h"
#include "runtime/rules/misfits.h"

namespace metalloid {
namespace detail {

/// A launch that has passed its checks. A change makes a new one.
struct RecordedLaunch {
  RecordedLaunch(std::shared_ptr<KernelState> of, Plan checked,
                 std::vector<Argument> given)
      : kernel(std::move(of)),
        plan(std::move(checked)),
        arguments(std::move(given)),
        bound(*kernel, plan, arguments) {
    // The checker has more to say of an overrun than a refusal has.
    if (!checks_every_launch()) {
      function();
    }
  }

  /// Null for an empty grid.
  const backend::Function* function() {
    if (compiled == nullptr && plan.total_threads != 0) {
      compiled = &kernel->function_for(bound.launch());
    }
    return compiled;
  }

  const std::shared_ptr<KernelState> kernel;
  const Plan plan;
  const std::vector<Argument> arguments;
  const BoundArguments bound;
  const backend::Function* compiled = nullptr;
  bool has_been_replayed = false;
};

struct SequenceState {
  explicit SequenceState(std::shared_ptr<DeviceState> owner)
      : device(std::move(owner)) {}

  const std::shared_ptr<DeviceState> device;
  std::mutex mutex;
  std::vector<std::unique_ptr<RecordedLaunch>> launches;

  /// Null until a replay, and again whenever the functions to run change.
  std::unique_ptr<backend::Recording> recording;
};

}  // namespace detail

namespace {

using detail::RecordedLaunch;
using detail::SequenceState;

/// The places of the first launch that a change is for, and after its last.
std::pair<size_t, size_t> range_of(const SequenceState& sequence,
                                   const Change& change) {
  const size_t count = sequence.launches.size();
  if (!change.launch) {
    return {0, count};
  }
  if (*change.launch >= count) {
    throw ArgumentError(
        formatted("[replay] There is no launch {}: the sequence has {}, "
                  "numbered from 0. Give what add() returned.",
                  *change.launch, with_commas(count)),
        *change.launch, count);
  }
  return {*change.launch, *change.launch + 1};
}

[[noreturn]] void refuse_name(const SequenceState& sequence,
                              const Change& change) {
  std::string names;
  const auto [first, end] = range_of(sequence, change);
  for (size_t place = first; place < end; ++place) {
    const RecordedLaunch& launch = *sequence.launches[place];
    for (size_t index = 0; index < launch.arguments.size(); ++index) {
      const std::string name =
          "'" + launch.kernel->parameters[index].name + "'";
      if (detail::array_in(launch.arguments[index]) == nullptr &&
          names.find(name) == std::string::npos) {
        names += (names.empty() ? "" : ", ") + name;
      }
    }
  }
  throw ArgumentError(
      formatted("[replay] {} has no parameter '{}'. {}.",
                change.launch ? formatted("Launch {}", first) : "The sequence",
                change.parameter,
                names.empty() ? "It has no value that can change"
                              : "Change one of " + names));
}

/// Puts one change in the argument lists of the launches that it is for.
void draft_change(const SequenceState& sequence, const Change& change,
                  std::map<size_t, std::vector<Argument>>& drafts) {
  bool is_known = false;
  const auto [first, end] = range_of(sequence, change);
  for (size_t place = first; place < end; ++place) {
    const RecordedLaunch& launch = *sequence.launches[place];
    const std::vector<Parameter>& parameters = launch.kernel->parameters;
    const auto found =
        std::ranges::find(parameters, change.parameter, &Parameter::name);
    if (found == parameters.end()) {
      continue;
    }
    const auto index = static_cast<size_t>(found - parameters.begin());
    const bool is_given_array = detail::array_in(change.value) != nullptr;
    if (is_given_array ||
        detail::array_in(launch.arguments[index]) != nullptr) {
      throw ArgumentError(formatted(
          "[replay] Argument '{}' of '{}' {} an array, but only numbers and "
          "bytes can change. Write to the array in place, or record another "
          "sequence.",
          change.parameter, launch.kernel->facts.name,
          is_given_array ? "is given" : "was recorded as"));
    }
    drafts.try_emplace(place, launch.arguments).first->second[index] =
        change.value;
    is_known = true;
  }
  if (!is_known) {
    refuse_name(sequence, change);
  }
}

void make_changes(SequenceState& sequence, std::span<const Change> changes) {
  std::map<size_t, std::vector<Argument>> drafts;
  for (const Change& change : changes) {
    draft_change(sequence, change, drafts);
  }
  std::map<size_t, std::unique_ptr<RecordedLaunch>> checked;
  for (auto& [place, arguments] : drafts) {
    const RecordedLaunch& old = *sequence.launches[place];
    checked[place] = std::make_unique<RecordedLaunch>(old.kernel, old.plan,
                                                      std::move(arguments));
  }
  for (auto& [place, launch] : checked) {
    if (launch->compiled == nullptr ||
        launch->compiled != sequence.launches[place]->compiled) {
      sequence.recording = nullptr;
    }
    sequence.launches[place] = std::move(launch);
  }
}

/// The checker has to see what each launch leaves for the next.
void replay_with_checks(const SequenceState& sequence, backend::Queue& queue) {
  for (const auto& launch : sequence.launches) {
    if (launch->plan.total_threads != 0) {
      detail::check_and_launch(
          *launch->kernel, launch->plan, launch->arguments, queue,
          [&] { launch->function()->launch(launch->bound.launch(), queue); });
    }
  }
}

void replay_on(SequenceState& sequence, std::span<const Change> changes,
               backend::Queue& queue) {
  const std::scoped_lock lock(sequence.mutex);
  make_changes(sequence, changes);
  if (checks_every_launch()) {
    replay_with_checks(sequence, queue);
    return;
  }
  std::vector<backend::Step> steps;
  steps.reserve(sequence.launches.size());
  for (const auto& launch : sequence.launches) {
    if (launch->plan.total_threads != 0) {
      steps.push_back({*launch->function(), launch->bound.launch(),
                       !launch->has_been_replayed});
    }
  }
  if (steps.empty()) {
    return;
  }
  if (!sequence.recording) {
    sequence.recording = sequence.device->backend.new_recording();
  }
  sequence.recording->replay(steps, queue);
  for (const auto& launch : sequence.launches) {
    launch->has_been_replayed = true;
  }
}

}  // namespace

Sequence::Sequence(const Device& device)
    : state_(std::make_shared<SequenceState>(detail::Access::state(device))) {}

Device Sequence::device() const {
  return detail::Access::handle<Device>(state_->device);
}

size_t Sequence::size() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->launches.size();
}

size_t Sequence::add(const Kernel& kernel, const Plan& plan,
                     std::span<const Argument> arguments) {
  if (kernel.device() != device()) {
    throw ArgumentError(formatted(
        "[record] '{}' is on {}, but the sequence is on {}. Record a sequence "
        "for each device.",
        kernel.name(), kernel.device().name(), device().name()));
  }
  const auto& state = detail::Access::state(kernel);
  state->planner().check(plan);
  detail::ArgumentCheck::reachable(*state, "record");
  auto launch = std::make_unique<RecordedLaunch>(
      state, plan, std::vector(arguments.begin(), arguments.end()));
  detail::refuse_misfits(*state, plan, arguments);
  const std::scoped_lock lock(state_->mutex);
  state_->launches.push_back(std::move(launch));
  state_->recording = nullptr;
  return state_->launches.size() - 1;
}

void Sequence::set(std::span<const Change> changes) {
  const std::scoped_lock lock(state_->mutex);
  make_changes(*state_, changes);
}

void Sequence::replay(std::span<const Change> changes) {
  replay_on(*state_, changes, *state_->device->default_queue);
}

void Sequence::replay(std::span<const Change> changes, const Stream& stream) {
  replay_on(
      *state_, changes,
      detail::queue_of(stream, *state_->device, "replay", "the sequence"));
}

}  // namespace metalloid
