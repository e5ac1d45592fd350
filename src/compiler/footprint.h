#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace metalloid::msl {

/// A line of the user's source.
struct SourceLine {
  std::string file;
  uint32_t line = 0;

  friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

/// One integer operation on the way to an address or to a branch's condition.
struct Term {
  enum class Kind : uint8_t {
    /// Anything, such as what a buffer holds.
    unknown,
    /// `number`.
    constant,
    /// The built-in `number`, on axis `first`.
    built_in,
    /// What parameter `first` holds at byte `number`, if it is a host value.
    argument,
    /// In a loop's body: goes from `first` by `second` while below `third`.
    /// `number` is 1 if nothing else ends the loop.
    counter,
    signed_counter,
    zero_extend,
    sign_extend,
    truncate,
    add,
    subtract,
    multiply,
    divide,
    remainder,
    signed_divide,
    signed_remainder,
    shift_left,
    shift_right,
    signed_shift_right,
    bit_and,
    bit_or,
    bit_xor,
    equal,
    less,
    signed_less,
    /// `second` if `first` holds, else `third`.
    select,
  };

  Kind kind = Kind::unknown;
  uint8_t bits = 64;

  /// Operands are earlier terms.
  uint16_t first = 0;
  uint16_t second = 0;
  uint16_t third = 0;
  uint64_t number = 0;
};

/// The way that a branch has gone.
struct Condition {
  uint16_t term = 0;
  bool holds = true;
};

/// A load or a store in an array that the launch binds.
struct ArrayAccess {
  /// Among the entry's.
  uint32_t parameter = 0;

  /// The term for its distance in bytes from the parameter's address.
  uint16_t offset = 0;
  uint64_t size_bytes = 0;
  bool is_write = false;

  /// It happens only if all of these hold.
  std::vector<Condition> conditions;

  /// It does happen if they hold, and what a load reads goes into a buffer.
  bool is_certain = false;
  SourceLine place;
};

/// Where a kernel reaches in its arrays, as far as a launch's grid and host
/// values decide it.
struct Footprint {
  std::vector<Term> terms;
  std::vector<ArrayAccess> accesses;

  /// Bit n is set if `accesses` has every read, or every write, of parameter n.
  uint64_t has_all_reads = 0;
  uint64_t has_all_writes = 0;
};

}  // namespace metalloid::msl
