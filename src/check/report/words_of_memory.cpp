#include "base/checked.h"
#include "base/format.h"
#include "base/numerals.h"
#include "check/report/writer.h"

namespace metalloid::check {

Wording Writer::outside_buffer() const {
  return error(
      Kind::out_of_bounds,
      formatted(
          "{} {} of {}, which has {}", noun_of(fault_.access),
          fault_.offset < 0 ? "before the start" : "past the end", memory(),
          count_of(fault_.buffer_bytes / fault_.element_bytes, "element")),
      "guard the access with a bounds check, or compare the grid and the "
      "index with the array's size",
      formatted("{}, at byte {} of {}", access_note(),
                signed_text(fault_.offset), with_commas(fault_.buffer_bytes)));
}

Wording Writer::outside_part() const {
  const std::string guard = "guard the index, or make the array larger";
  // The library's own members have names that the user has never seen.
  if (fault_.buffer == nullptr ||
      std::string_view(fault_.buffer).starts_with("__")) {
    return error(Kind::out_of_bounds,
                 "access through a pointer is outside its array", guard);
  }
  const bool is_member = fault_.a != 0;
  Wording wording = error(
      Kind::out_of_bounds,
      formatted(
          "{} through a pointer is outside {}{}, which has {}",
          noun_of(fault_.access), is_member ? "the member " : "", memory(),
          count_of(fault_.buffer_bytes / fault_.element_bytes, "element")),
      guard, access_note());
  if (fault_.cause == Cause::next_member) {
    wording.severity = Severity::warning;
    wording.remedy =
        "it reaches a member of the same type, but the language "
        "does not promise that: make those members an array";
  }
  return wording;
}

Wording Writer::bad_address() const {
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
    case Cause::misaligned:
      return error(kind,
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
      return error(kind,
                   formatted("the kernel crashed with signal {}", fault_.a),
                   "look for a bad pointer, or for recursion that never ends");
  }
}

/// Whether a grid of that many groups would have written all of them.
bool Writer::suggests_groups(uint64_t written, uint64_t total) const {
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

Wording Writer::unwritten() const {
  const uint64_t total = fault_.buffer_bytes / fault_.element_bytes;
  std::string runs;
  for (const Fault& run : located_.runs) {
    const int64_t first = element_at(run, run.lowest);
    const int64_t last = element_at(run, run.highest);
    runs += (runs.empty() ? "" : ", ") + signed_text(first) +
            (first == last ? "" : ".." + signed_text(last));
  }
  if (fault_.b > located_.runs.size()) {
    runs += formatted(" and {}",
                      count_of(fault_.b - located_.runs.size(), "more range"));
  }
  return {Kind::unwritten,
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

}  // namespace metalloid::check
