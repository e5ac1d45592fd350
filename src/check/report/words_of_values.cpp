#include <bit>

#include "base/format.h"
#include "base/numerals.h"
#include "check/report/writer.h"

namespace metalloid::check {

Wording Writer::with_use(Wording wording) const {
  const auto use = static_cast<__rt::Use>(fault_.sign);
  const std::string_view what = use == __rt::Use::store ? "is stored"
                                : use == __rt::Use::address
                                    ? "goes into an address"
                                    : "decides a branch";
  if (located_.other_line() == located_.line()) {
    wording.note += formatted(", and the value {}", what);
  } else {
    wording.other_note = formatted("what comes of it {} here, in {}", what,
                                   who(fault_.other_thread));
  }
  return wording;
}

Wording Writer::uninitialized() const {
  const bool is_private = fault_.cause == Cause::uninitialized_private;
  if (is_private && std::string_view(fault_.buffer).ends_with(')')) {
    return with_use(
        error(Kind::uninitialized,
              formatted("{} has reached its end with no result", memory()),
              "return a value on every path"));
  }
  return with_use(error(
      Kind::uninitialized,
      formatted("read of {} before anything wrote it", memory()),
      is_private
          ? "give it a value, and each of its members, where it is declared"
      : fault_.is_threadgroup
          ? "threadgroup memory is not zeroed: write it first, then pass a "
            "barrier"
          : "an output starts with no value: write it first, or fill it "
            "before the launch and leave it out of the outputs",
      is_private && fault_.buffer_bytes == fault_.element_bytes
          ? "read by " + who()
          : access_note()));
}

Wording Writer::inactive_lane() const {
  const bool matters = fault_.cause == Cause::inactive_lane;
  const bool is_missing = fault_.b != 0;
  const Wording wording = {
      Kind::inactive_lane,
      matters ? Severity::error : Severity::warning,
      formatted("a SIMD operation reads {}, and {}",
                is_missing ? "a lane that does not exist" : "an inactive lane",
                matters ? "the results depend on its value"
                        : "its value goes unused"),
      is_missing ? formatted("{} gives {}, but there are only {} lanes", who(),
                             fault_.a, fault_.b)
                 : formatted("{} reads lane {}", who(), fault_.a),
      "",
      is_missing
          ? "keep it below the width, which is threads_per_simdgroup, or "
            "4 for a quad"
          : "let every lane take part, and apply the condition to the "
            "result"};
  return matters ? with_use(wording) : wording;
}

Wording Writer::wrap() const {
  const char sign = fault_.sign;
  const uint64_t bits = fault_.element_bytes * 8;
  const uint64_t whole = sign == '*'   ? fault_.a * fault_.b
                         : sign == '+' ? fault_.a + fault_.b
                         : sign == '<' ? fault_.a << fault_.b
                                       : fault_.a;
  const std::string rest = with_commas(whole % (uint64_t{1} << bits));
  Wording wording =
      sign == 't'
          ? error(Kind::overflow,
                  formatted("a {}-bit index is cut to {} bits on its way to an "
                            "address",
                            fault_.b, bits),
                  "keep it in the wider type",
                  formatted("in {}, {} becomes {}", who(), with_commas(whole),
                            rest))
          : error(Kind::overflow,
                  formatted("{}-bit arithmetic wraps on its way to an address",
                            bits),
                  bits == 32 ? "convert an operand to ulong or size_t first"
                             : "convert an operand to uint first",
                  formatted("in {}, {} {} {} is {}, and wraps to {}", who(),
                            with_commas(fault_.a),
                            sign == '<' ? "<<" : std::string(1, sign),
                            with_commas(fault_.b), with_commas(whole), rest));
  if (fault_.cause == Cause::doubtful_cut) {
    wording.severity = Severity::warning;
    wording.remedy += ", or mask it if its upper bits are something else";
  }
  if (located_.other_line() != located_.line()) {
    wording.other_note = "the result is used as an offset here";
  }
  return wording;
}

Wording Writer::arithmetic() const {
  if (fault_.cause == Cause::zero_divisor) {
    return error(Kind::overflow,
                 fault_.a == 0 ? "integer division by zero"
                               : "the lowest integer is divided by -1",
                 "test the divisor first");
  }
  if (fault_.cause == Cause::infinite_half) {
    Wording wording = error(
        Kind::overflow,
        formatted(
            "{} becomes infinite as a half, whose largest value is 65,504",
            std::bit_cast<float>(static_cast<uint32_t>(fault_.a))),
        "keep it in float, or scale or clamp it first");
    wording.severity = Severity::warning;
    return wording;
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

}  // namespace metalloid::check
