#include "check/report/wording.h"

#include <bit>

#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"

namespace metalloid::check {
namespace {

using Kind = FindingKind;

Size3 place_in(uint64_t index, const Size3& size) {
  return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

Size3 position_in_group(const ThreadId& thread, const Plan& plan) {
  const Size3 group = place_in(thread.group, plan.groups);
  Size3 size = plan.group_size;
  for (size_t axis = 0; axis < 3; ++axis) {
    size[axis] =
        std::min(size[axis], plan.threads[axis] - group[axis] * size[axis]);
  }
  return place_in(thread.index, size);
}

std::string signed_text(int64_t number) {
  const auto bits = static_cast<uint64_t>(number);
  return number < 0 ? "-" + with_commas(0 - bits) : with_commas(bits);
}

std::string range_text(int64_t first, int64_t last) {
  return first == last
             ? signed_text(first)
             : formatted("{}..{}", signed_text(first), signed_text(last));
}

std::string_view noun_of(Access access) {
  constexpr std::array<std::string_view, 4> nouns = {
      "read", "write", "atomic read", "atomic write"};
  return nouns.at(static_cast<size_t>(access));
}

bool is_write(Access access) {
  return access == Access::write || access == Access::atomic_write;
}

class Writer {
 public:
  Writer(const LocatedFault& located, const Launch& launch)
      : located_(located),
        fault_(located.fault),
        launch_(launch),
        plan_(launch.plan) {}

  Wording word() const {
    switch (fault_.cause) {
      case Cause::race:
      case Cause::race_past_barrier:
      case Cause::same_value:
      case Cause::unordered_atomics:
        return race();
      case Cause::outside_buffer:
        return outside_buffer();
      case Cause::outside_everything:
      case Cause::outside_private:
      case Cause::bad_index:
      case Cause::misaligned:
      case Cause::write_to_const:
      case Cause::crash:
        return bad_address();
      case Cause::uninitialized:
      case Cause::uninitialized_private:
        return uninitialized();
      case Cause::unwritten:
        return unwritten();
      case Cause::other_barrier:
      case Cause::skipped_barrier:
      case Cause::returned_before_barrier:
        return barrier();
      case Cause::inactive_lane:
        return inactive_lane();
      case Cause::wrap:
        return wrap();
      case Cause::timeout:
        return timeout();
      case Cause::signed_overflow:
      case Cause::zero_divisor:
      case Cause::bad_conversion:
        break;
    }
    return arithmetic();
  }

 private:
  std::string who(const ThreadId& thread) const {
    const auto text = [](const Size3& place, const Size3& size) {
      return size.y * size.z == 1 ? with_commas(place.x) : to_string(place);
    };
    return formatted("thread {} of group {}",
                     text(position_in_group(thread, plan_), plan_.group_size),
                     text(place_in(thread.group, plan_.groups), plan_.groups));
  }

  std::string who() const { return who(fault_.thread); }

  std::string element() const {
    return formatted("{}[{}]", fault_.buffer,
                     element_at(fault_, fault_.offset));
  }

  std::string memory() const {
    return formatted("{}'{}'", fault_.is_threadgroup ? "threadgroup " : "",
                     fault_.buffer);
  }

  std::string access_note() const {
    return formatted("{} of {} by {}", noun_of(fault_.access), element(),
                     who());
  }

  Wording error(Kind kind, std::string headline, std::string remedy,
                const std::string& note = "") const {
    return {kind,
            Severity::error,
            std::move(headline),
            note.empty() ? "in " + who() : note,
            "",
            std::move(remedy)};
  }

  Wording race() const {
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
    } else if (fault_.cause == Cause::unordered_atomics) {
      wording.severity = Severity::warning;
      wording.headline = formatted(
          "{} is loaded or stored while other threads update it, so the value "
          "depends on timing",
          memory());
    }
    return wording;
  }

  Wording outside_buffer() const {
    return error(
        Kind::out_of_bounds,
        formatted(
            "{} {} of {}, which has {}", noun_of(fault_.access),
            fault_.offset < 0 ? "before the start" : "past the end", memory(),
            count_of(fault_.buffer_bytes / fault_.element_bytes, "element")),
        "guard the access with a bounds check, or compare the grid and the "
        "index with the array's size",
        formatted("{}, at byte {} of {}", access_note(),
                  signed_text(fault_.offset),
                  with_commas(fault_.buffer_bytes)));
  }

  Wording bad_address() const {
    constexpr Kind kind = Kind::out_of_bounds;
    const std::string guard = "guard the index, or make the array larger";
    switch (fault_.cause) {
      case Cause::bad_index:
        return error(kind,
                     formatted("index {} is outside {} of {}",
                               signed_text(static_cast<int64_t>(fault_.a)),
                               fault_.sign == 'v' ? "a vector" : "an array",
                               count_of(fault_.b, "element")),
                     guard);
      case Cause::outside_private:
        return error(kind, "access through a pointer is outside its array",
                     guard);
      case Cause::misaligned:
        return error(
            kind,
            formatted("misaligned {} of {} at byte {} of {}",
                      noun_of(fault_.access), count_of(fault_.a, "byte"),
                      signed_text(fault_.offset), memory()),
            "use a packed type, or an offset that is a multiple of "
            "the type's size",
            access_note());
      case Cause::write_to_const:
        return error(kind, formatted("write to {}, which is const", memory()),
                     "declare it as a writable device buffer", access_note());
      case Cause::outside_everything:
        return error(kind,
                     formatted("{} of address {:#x}, which is in no buffer",
                               noun_of(fault_.access), fault_.a),
                     "check the index, and that the pointer was given a value");
      default:
        return error(
            kind, formatted("the kernel crashed with signal {}", fault_.a),
            "look for a bad pointer, or for recursion that never ends");
    }
  }

  Wording uninitialized() const {
    return error(
        Kind::uninitialized,
        formatted("{} of {} before anything wrote it", noun_of(fault_.access),
                  memory()),
        fault_.cause == Cause::uninitialized_private
            ? "give the variable a value where it is declared"
        : fault_.is_threadgroup
            ? "threadgroup memory is not zeroed: write it first, then pass a "
              "barrier"
            : "an output starts with no value: write it first, or fill it "
              "before the launch and leave it out of the outputs",
        access_note());
  }

  /// Whether a grid of that many groups would have written all of them.
  bool suggests_groups(uint64_t written, uint64_t total) const {
    const Size3& size = plan_.group_size;
    const Size3& groups = plan_.groups;
    const uint64_t volume = size.x * size.y * size.z;
    return volume > 1 && written != 0 &&
           (divide_rounding_up(total, volume) == written ||
            divide_rounding_up(total, size.x) == written ||
            saturating_multiply(total, groups.x * groups.y * groups.z) ==
                saturating_multiply(written, plan_.total_threads) ||
            saturating_multiply(total, groups.x) ==
                saturating_multiply(written, plan_.threads.x));
  }

  Wording unwritten() const {
    const uint64_t total = fault_.buffer_bytes / fault_.element_bytes;
    std::string runs;
    for (const Fault& run : located_.runs) {
      runs +=
          (runs.empty() ? "" : ", ") +
          range_text(element_at(run, run.lowest), element_at(run, run.highest));
    }
    if (fault_.b > located_.runs.size()) {
      runs += formatted(
          " and {}", count_of(fault_.b - located_.runs.size(), "more range"));
    }
    return {
        Kind::unwritten,
        Severity::error,
        formatted("nothing wrote {} of the {} of output {}: {}",
                  with_commas(fault_.a), count_of(total, "element"), memory(),
                  runs),
        "",
        "",
        suggests_groups(total - fault_.a, total)
            ? formatted("threads may have been mistaken for groups: the "
                        "grid has {} threads, and as many groups of {} "
                        "would cover the output",
                        to_string(plan_.threads), to_string(plan_.group_size))
            : "compare the grid and the kernel's guards with the output's "
              "size"};
  }

  Wording barrier() const {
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
    return {Kind::divergent_barrier,
            has_returned ? Severity::warning : Severity::error,
            formatted("only {} of the group's {} reach this barrier",
                      with_commas(fault_.a), count_of(fault_.b, "thread")),
            formatted("{} waits here, and {} has {}", who(),
                      who(fault_.other_thread),
                      has_returned ? "returned" : "gone past it"),
            "",
            has_returned ? "Apple's GPUs allow that, but others need not: "
                           "return after the last barrier"
                         : remedy};
  }

  Wording inactive_lane() const {
    return {Kind::inactive_lane,
            located_.matters ? Severity::error : Severity::warning,
            formatted("a SIMD operation reads an inactive lane, and {}",
                      located_.matters ? "the results depend on its value"
                                       : "its value goes unused"),
            formatted("{} reads lane {}", who(), fault_.a),
            "",
            "let every lane take part, and apply the condition to the result"};
  }

  Wording wrap() const {
    const char sign = fault_.sign;
    const uint64_t whole = sign == '*'   ? fault_.a * fault_.b
                           : sign == '+' ? fault_.a + fault_.b
                                         : fault_.a << fault_.b;
    Wording wording = error(Kind::overflow,
                            "32-bit arithmetic wraps on its way to an address",
                            "convert an operand to ulong or size_t first",
                            formatted("in {}, {} {} {} is {}, and wraps to {}",
                                      who(), with_commas(fault_.a),
                                      sign == '<' ? "<<" : std::string(1, sign),
                                      with_commas(fault_.b), with_commas(whole),
                                      with_commas(whole & 0xffffffff)));
    if (located_.other_line() != located_.line()) {
      wording.other_note = "the result is used as an offset here";
    }
    return wording;
  }

  Wording arithmetic() const {
    if (fault_.cause == Cause::zero_divisor) {
      return error(Kind::overflow,
                   fault_.a == 0 ? "integer division by zero"
                                 : "the lowest integer is divided by -1",
                   "test the divisor first");
    }
    if (fault_.cause == Cause::bad_conversion) {
      return error(
          Kind::overflow,
          formatted("{} is outside the range of the integer that it "
                    "is converted to",
                    std::bit_cast<float>(static_cast<uint32_t>(fault_.a))),
          "clamp it first");
    }
    return error(Kind::overflow,
                 formatted("signed overflow in {} {} {}",
                           signed_text(static_cast<int64_t>(fault_.a)),
                           std::string(1, fault_.sign),
                           signed_text(static_cast<int64_t>(fault_.b))),
                 "convert an operand to long first, or to uint if it is meant "
                 "to wrap");
  }

  Wording timeout() const {
    return error(Kind::timeout,
                 formatted("a group has not ended after {} s",
                           launch_.options.timeout_seconds),
                 "look for a loop that never ends or that waits for another "
                 "thread; if the group is only slow, raise the timeout",
                 who() + " was here");
  }

  const LocatedFault& located_;
  const Fault& fault_;
  const Launch& launch_;
  const Plan& plan_;
};

}  // namespace

Wording word(const LocatedFault& located, const Launch& launch) {
  return Writer(located, launch).word();
}

int64_t element_at(const Fault& fault, int64_t offset) {
  const auto size = static_cast<int64_t>(fault.element_bytes);
  return offset / size - (offset % size < 0 ? 1 : 0);
}

Size3 position_in_grid(const ThreadId& thread, const Plan& plan) {
  const Size3 group = place_in(thread.group, plan.groups);
  Size3 position = position_in_group(thread, plan);
  for (size_t axis = 0; axis < 3; ++axis) {
    position[axis] += group[axis] * plan.group_size[axis];
  }
  return position;
}

}  // namespace metalloid::check
