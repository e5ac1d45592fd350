#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "plan/group_size.h"
#include "runtime/measure/rehearsal.h"

namespace metalloid {
namespace detail {
namespace {

constexpr size_t finalist_count = 8;

// Reading back more than this takes far longer than the launch. Then only the
// finalists are compared, unless the kernel can tell sizes apart.
constexpr uint64_t max_cheap_bytes = uint64_t{16} << 20;

// The finalists take turns for about this long each, within these many rounds.
constexpr double final_seconds = 0.02;
constexpr double fewest_rounds = 5;
constexpr double most_rounds = 41;

// A smaller gain over the initial size is taken for noise.
constexpr double least_gain = 1.002;

struct Entrant {
  TuneCandidate outcome;
  Plan plan;
  bool is_compared = false;

  double seconds() const { return outcome.seconds.value_or(HUGE_VAL); }
};

class Tuner {
 public:
  Tuner(const Kernel& kernel, const Plan& plan,
        std::span<const Argument> arguments, const TuneOptions& options)
      : kernel_(kernel),
        initial_(plan),
        options_(options),
        rehearsal_("tune", kernel, plan, arguments, options.outputs),
        expected_(rehearsal_.checked_results(plan)) {
    const ResultTolerance& given = options.tolerance;
    if (given.relative || given.absolute ||
        Access::state(kernel)->source.entry.traits.atomics) {
      tolerance_ = given;
    }
    if (const auto change = change_under(plan)) {
      throw CheckError(formatted(
          "[tune] Two launches of '{}' at the same size differ, so sizes "
          "cannot be compared: {}. Check it for races, or give a tolerance.",
          kernel.name(), *change));
    }
  }

  TuneResult run() {
    time_every_size();
    const std::vector<Entrant*> finalists = choose_finalists();
    time_in_turns(finalists);
    const Entrant& initial = entrants_.front();
    const Entrant* best = *std::ranges::min_element(
        finalists, {}, [](const Entrant* each) { return each->seconds(); });
    if (best->seconds() * least_gain > initial.seconds()) {
      best = &initial;
    }
    TuneResult result = {.plan = best->plan,
                         .seconds = best->seconds(),
                         .initial_group_size = initial_.group_size,
                         .initial_seconds = initial.seconds()};
    for (const Entrant& entrant : entrants_) {
      result.candidates.push_back(entrant.outcome);
    }
    return result;
  }

 private:
  std::optional<std::string> change_under(const Plan& plan) const {
    const std::vector<Values> results = rehearsal_.results(plan);
    for (size_t index = 0; index < results.size(); ++index) {
      const WritableBuffer& buffer = rehearsal_.buffers()[index];
      if (const auto found = difference(results[index], expected_[index],
                                        buffer.pieces, tolerance_)) {
        return formatted("'{}' changes in {}", buffer.name, *found);
      }
    }
    return std::nullopt;
  }

  void compare(Entrant& entrant) const {
    if (std::exchange(entrant.is_compared, true)) {
      return;
    }
    try {
      entrant.outcome.rejection = change_under(entrant.plan).value_or("");
    } catch (const CheckError&) {
      entrant.outcome.rejection = "it writes outside a buffer";
    }
    if (!entrant.outcome.rejection.empty()) {
      entrant.outcome.seconds.reset();
    }
  }

  bool compares_every_size() const {
    uint64_t bytes = 0;
    for (const Values& values : expected_) {
      bytes += values.bytes.size();
    }
    return kernel_.needs_group_size() || bytes <= max_cheap_bytes;
  }

  Entrant try_size(const Size3& size) const {
    Entrant entrant = {.outcome = {size},
                       .is_compared = size == initial_.group_size};
    try {
      entrant.plan =
          kernel_.plan(Threads(initial_.threads), GroupSize(size),
                       {initial_.threadgroup_memory, /*partial_group=*/true});
      if (compares_every_size()) {
        compare(entrant);
      }
      if (entrant.outcome.rejection.empty()) {
        // The first launch may compile a variant.
        double best = rehearsal_.seconds(entrant.plan, 0);
        for (int sample = 0; sample < 3; ++sample) {
          best = std::min(best, rehearsal_.seconds(entrant.plan, best));
        }
        entrant.outcome.seconds = best;
      }
    } catch (const LaunchError& error) {
      entrant.outcome.rejection = error.what();
    }
    return entrant;
  }

  void time_every_size() {
    std::vector<Size3> sizes = planner::candidate_group_sizes(
        initial_.threads, kernel_.max_group_size());
    std::erase(sizes, initial_.group_size);
    sizes.insert(sizes.begin(), initial_.group_size);
    for (const Size3& size : sizes) {
      entrants_.push_back(try_size(size));
      if (options_.progress) {
        options_.progress(entrants_.back().outcome, entrants_.size(),
                          sizes.size());
      }
    }
  }

  /// The initial size, then the fastest others that give the same results.
  std::vector<Entrant*> choose_finalists() {
    std::vector<Entrant*> ranked;
    for (Entrant& entrant : std::span(entrants_).subspan(1)) {
      ranked.push_back(&entrant);
    }
    std::ranges::sort(ranked, {},
                      [](const Entrant* each) { return each->seconds(); });
    std::vector<Entrant*> finalists = {&entrants_.front()};
    for (Entrant* entrant : ranked) {
      if (entrant->outcome.seconds && finalists.size() < finalist_count) {
        compare(*entrant);
        if (entrant->outcome.seconds) {
          finalists.push_back(entrant);
        }
      }
    }
    return finalists;
  }

  /// Taking turns spreads any drift of the clock rate over them all.
  void time_in_turns(const std::vector<Entrant*>& finalists) const {
    const double estimate = finalists.front()->seconds();
    const auto rounds = static_cast<size_t>(
        std::clamp(final_seconds / estimate, fewest_rounds, most_rounds));
    std::vector<std::vector<double>> samples(finalists.size());
    for (size_t round = 0; round < rounds; ++round) {
      for (size_t turn = 0; turn < finalists.size(); ++turn) {
        const size_t index = (round + turn) % finalists.size();
        samples[index].push_back(
            rehearsal_.seconds(finalists[index]->plan, estimate));
      }
    }
    for (size_t index = 0; index < finalists.size(); ++index) {
      finalists[index]->outcome.seconds = quantile(samples[index], 0.5);
    }
  }

  const Kernel& kernel_;
  const Plan& initial_;
  const TuneOptions& options_;
  Rehearsal rehearsal_;
  std::vector<Values> expected_;
  std::optional<ResultTolerance> tolerance_;
  std::vector<Entrant> entrants_;
};

}  // namespace
}  // namespace detail

TuneResult Kernel::tune(const Plan& plan, std::span<const Argument> arguments,
                        const TuneOptions& options) const {
  detail::check_tolerance(options.tolerance, "tune");
  if (needs_group_size() && !options.allows_any_group_size) {
    throw LaunchError(formatted(
        "[tune] '{}' may need its own group size, because {}. If it stays "
        "within its memory at every size, say so with allows_any_group_size "
        "(the group size \"auto\").",
        name(), state_->facts.group_dependence));
  }
  TuneResult result = detail::Tuner(*this, plan, arguments, options).run();
  result.storage_problem =
      state_->tuned_sizes.put({.group_size = result.plan.group_size,
                               .kernel = name(),
                               .device = device().info().description,
                               .threads = plan.threads,
                               .seconds = result.seconds});
  return result;
}

}  // namespace metalloid
