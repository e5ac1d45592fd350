#include "check/report/wording.h"

#include <array>

#include "base/format.h"
#include "base/numerals.h"
#include "check/report/names.h"
#include "check/report/writer.h"

namespace metalloid::check {
namespace {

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

}  // namespace

std::string Writer::signed_text(int64_t number) {
  const auto bits = static_cast<uint64_t>(number);
  return number < 0 ? "-" + with_commas(0 - bits) : with_commas(bits);
}

std::string_view Writer::noun_of(Access access) {
  constexpr std::array<std::string_view, 4> nouns = {
      "read", "write", "atomic read", "atomic write"};
  return nouns.at(static_cast<size_t>(access));
}

std::string Writer::who(const ThreadId& thread) const {
  const auto text = [](const Size3& place, const Size3& size) {
    return size.y * size.z == 1 ? with_commas(place.x) : to_string(place);
  };
  return formatted("thread {} of group {}",
                   text(position_in_group(thread, plan_), plan_.group_size),
                   text(place_in(thread.group, plan_.groups), plan_.groups));
}

std::string Writer::element() const {
  return formatted("{}[{}]", shortened(fault_.buffer),
                   element_at(fault_, fault_.offset));
}

std::string Writer::memory() const {
  return formatted("{}'{}'", fault_.is_threadgroup ? "threadgroup " : "",
                   shortened(fault_.buffer));
}

std::string Writer::access_note() const {
  return formatted("{} of {} by {}", noun_of(fault_.access), element(), who());
}

Wording Writer::error(Kind kind, std::string headline, std::string remedy,
                      const std::string& note) const {
  return {kind,
          Severity::error,
          std::move(headline),
          note.empty() ? "in " + who() : note,
          "",
          std::move(remedy)};
}

Wording Writer::word() const {
  switch (fault_.cause) {
    case Cause::race:
    case Cause::race_past_barrier:
    case Cause::same_value:
      return race();
    case Cause::split_update:
    case Cause::racing_reset:
    case Cause::early_load:
      return atomics();
    case Cause::outside_buffer:
      return outside_buffer();
    case Cause::outside_part:
    case Cause::next_member:
      return outside_part();
    case Cause::outside_everything:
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
    case Cause::idle_lane:
      return inactive_lane();
    case Cause::wrap:
    case Cause::doubtful_cut:
      return wrap();
    case Cause::timeout:
    case Cause::endless_wait:
      return timeout();
    case Cause::false_assertion:
      return error(Kind::assertion, "an assertion is false",
                   "find what breaks the condition, or correct it");
    case Cause::signed_overflow:
    case Cause::zero_divisor:
    case Cause::bad_conversion:
    case Cause::infinite_half:
      break;
  }
  return arithmetic();
}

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
