#include "base/format.h"
#include "base/numerals.h"
#include "check/report/writer.h"

namespace metalloid::check {

Wording Writer::race() const {
  const bool is_one_group = fault_.thread.group == fault_.other_thread.group;
  const std::string_view flag =
      fault_.is_threadgroup ? "mem_threadgroup" : "mem_device";
  Wording wording = error(
      Kind::race,
      formatted("{}-after-{} race on {}, {}",
                is_write(fault_.access) ? "write" : "read",
                is_write(fault_.other_access) ? "write" : "read", memory(),
                is_one_group ? "within a group" : "between groups"),
      is_one_group
          ? formatted("put threadgroup_barrier(mem_flags::{}) between the "
                      "two, or give each thread its own element",
                      flag)
          : "no barrier orders two groups: give each its own elements, use "
            "atomics, or split the work into two launches",
      access_note());
  wording.other_note = formatted(
      "{} by {}, with {} in between", noun_of(fault_.other_access),
      who(fault_.other_thread),
      fault_.cause == Cause::race_past_barrier ? "a barrier" : "no barrier");
  if (fault_.cause == Cause::race_past_barrier) {
    wording.severity = Severity::warning;
    wording.headline =
        formatted("accesses to {} are ordered only by a barrier without {}",
                  memory(), flag);
    wording.remedy = formatted("add mem_flags::{} to that barrier", flag);
  } else if (fault_.cause == Cause::same_value) {
    wording.severity = Severity::warning;
    wording.headline =
        formatted("several threads write the same value to {}", memory());
    wording.remedy = "let one thread write it";
  } else if (is_one_group && fault_.is_threadgroup &&
             fault_.thread.index / 32 == fault_.other_thread.index / 32) {
    wording.remedy +=
        ". The lanes of one SIMD group keep in step here and on "
        "Apple's GPUs, but MSL does not promise it";
  }
  return wording;
}

Wording Writer::atomics() const {
  if (fault_.cause == Cause::split_update) {
    Wording wording =
        error(Kind::race,
              formatted("an atomic load and then a store of {} are not one "
                        "operation, so an update can be lost",
                        memory()),
              "use atomic_fetch_add_explicit or its like, or a loop of "
              "atomic_compare_exchange_weak_explicit",
              access_note());
    wording.other_note =
        formatted("it loads the value here, and {} can come in between",
                  who(fault_.other_thread));
    return wording;
  }
  Wording wording = race();
  const bool is_one_group = fault_.thread.group == fault_.other_thread.group;
  if (fault_.cause == Cause::racing_reset) {
    wording.headline = formatted(
        "{} is set while other {} update it, so their updates can be lost",
        memory(), is_one_group ? "threads" : "groups");
    wording.remedy = fault_.is_threadgroup
                         ? "pass a barrier after setting it, and before that"
                         : "no barrier orders two groups: set it before the "
                           "launch, or in a launch of its own";
    return wording;
  }
  // In a buffer, it may be a measure of progress that need not be exact.
  wording.severity =
      fault_.is_threadgroup ? Severity::error : Severity::warning;
  wording.headline = formatted(
      "{} is loaded while other threads update it, so the value depends on "
      "timing",
      memory());
  wording.remedy = fault_.is_threadgroup
                       ? "pass a barrier between the updates and the load"
                       : "load it in a later launch, or in the group that "
                         "finishes last";
  return wording;
}

Wording Writer::barrier() const {
  const std::string remedy =
      "move the barrier out of the condition, so that every thread of the "
      "group reaches it";
  if (fault_.cause == Cause::other_barrier) {
    Wording wording = error(Kind::divergent_barrier,
                            "threads of one group wait at different barriers",
                            remedy, who() + " waits here");
    wording.other_note = who(fault_.other_thread) + " waits here";
    return wording;
  }
  const bool has_returned = fault_.cause == Cause::returned_before_barrier;
  return {
      Kind::divergent_barrier,
      has_returned ? Severity::warning : Severity::error,
      formatted("only {} of the group's {} reach this barrier",
                with_commas(fault_.a), count_of(fault_.b, "thread")),
      formatted("{} waits here, and {} has {}", who(), who(fault_.other_thread),
                has_returned ? "returned" : "gone past it"),
      "",
      has_returned ? "Apple's GPUs allow that, but others need not: "
                     "return after the last barrier"
                   : remedy};
}

Wording Writer::timeout() const {
  if (fault_.cause == Cause::endless_wait) {
    return error(Kind::timeout,
                 "a group waits for a store that neither it nor an earlier "
                 "group makes",
                 "a GPU need not run a later group until this one has ended: "
                 "wait only for groups that have started, or use two launches",
                 who() + " waits here");
  }
  return error(Kind::timeout,
               formatted("a group has not ended after {} s",
                         launch_.options.timeout_seconds),
               "look for a loop that never ends or that waits for another "
               "thread; if the group is only slow, raise the timeout",
               who() + " was here");
}

}  // namespace metalloid::check
