#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "check/program.h"

namespace metalloid::check {

enum class Access : uint8_t { read, write, atomic_read, atomic_write };

inline bool is_write(Access access) {
  return access == Access::write || access == Access::atomic_write;
}

enum class Cause : uint8_t {
  race,
  race_past_barrier,
  same_value,
  split_update,
  racing_reset,
  early_load,
  outside_buffer,
  outside_everything,
  outside_part,
  next_member,
  bad_index,
  misaligned,
  write_to_const,
  crash,
  uninitialized,
  uninitialized_private,
  unwritten,
  other_barrier,
  skipped_barrier,
  returned_before_barrier,
  inactive_lane,
  idle_lane,
  signed_overflow,
  zero_divisor,
  bad_conversion,
  infinite_half,
  wrap,
  doubtful_cut,
  false_assertion,
  timeout,
  endless_wait,
};

struct ThreadId {
  /// Row-major, in the whole grid.
  uint64_t group = 0;
  uint32_t index = 0;
};

/// The first occurrence of a fault. Its pointers are to the program's or the
/// launch's own text, which both processes have.
struct Fault {
  Cause cause = Cause::race;
  Access access = Access::read;
  Access other_access = Access::read;
  bool is_threadgroup = false;
  Site site = 0;
  Site other_site = 0;
  ThreadId thread;
  ThreadId other_thread;

  const char* buffer = nullptr;
  uint64_t buffer_bytes = 0;
  uint64_t element_bytes = 1;

  /// From the buffer's pointer, in bytes. The last two span all occurrences.
  int64_t offset = 0;
  int64_t lowest = 0;
  int64_t highest = 0;

  /// What these hold depends on the cause.
  uint64_t a = 0;
  uint64_t b = 0;
  char sign = 0;

  uint64_t count = 1;
};

/// What the child process tells its parent, in memory that they share. It is
/// whole at every moment, so a crash loses nothing.
struct Log {
  enum class Ending : uint8_t { none, finished, stopped, failed };

  std::atomic<Ending> ending = Ending::none;
  std::atomic<uint64_t> groups_done = 0;
  std::atomic<uint64_t> groups_planned = 0;
  bool is_sampled = false;

  /// Why the checker itself could not go on.
  std::array<char, 256> failure{};

  uint32_t fault_count = 0;
  std::array<Fault, 4096> faults;
};

}  // namespace metalloid::check
