#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

namespace metalloid::check {

/// The order that fences and atomics make. A fence and then an atomic write
/// release what came before the fence. An atomic read of the same variable and
/// then a fence acquire it. Barriers and SIMD operations share out what one
/// thread has done of either.
class Handovers {
 public:
  /// Stamps below these are released: the thread's own, those of its SIMD
  /// group, and those of its group.
  struct Reach {
    uint64_t own = 0;
    uint64_t lanes = 0;
    uint64_t group = 0;
  };

  /// False until the first fence, and until then nothing else need be called.
  bool is_active() const { return is_active_; }

  /// `start` is the group's first stamp.
  void begin_group(uint64_t start);
  void release_fence(uint32_t thread, Reach reach, bool is_device_wide);
  void acquire_fence(uint32_t thread, bool is_device_wide);
  void pass_barrier(uint32_t threads, uint64_t stamp);
  void join_lanes(uint32_t simd_group, uint32_t lanes, uint64_t stamp);
  void read(uint32_t thread, uintptr_t variable);
  void write(uint32_t thread, uintptr_t variable);

  /// Whether the thread has acquired an access of the group with this start.
  bool orders(uint32_t thread, uint64_t stamp, uint64_t group_start) const;

 private:
  /// Releases are numbered in the order of the run. These are known: all up to
  /// `all`, and for each variable all up to its own number.
  struct Knowledge {
    uint64_t all = 0;
    std::vector<std::pair<uintptr_t, uint64_t>> variables;

    bool is_empty() const { return all == 0 && variables.empty(); }
    bool has(uintptr_t variable, uint64_t number) const;
    void add(uintptr_t variable, uint64_t number);
    void merge(const Knowledge& other);
  };

  /// A thread, a SIMD group or the group. Each pair is for the group's scope,
  /// and then the device's.
  struct Party {
    Knowledge seen;
    std::array<Knowledge, 2> acquired;
    std::array<Reach, 2> fenced;

    /// Since it last met others.
    std::array<bool, 2> has_fenced{};

    void take_from(Party& member);
  };

  struct Release {
    /// 0 for any.
    uintptr_t variable;
    uint64_t number;
    uint32_t thread;
    std::array<Reach, 2> reach;
  };

  static constexpr size_t first_simd_group = 1024;
  static constexpr size_t whole_group = first_simd_group + 32;

  static std::array<size_t, 3> parties_of(uint32_t thread) {
    return {thread, first_simd_group + thread / 32, whole_group};
  }
  void activate();
  void summarise_past(size_t max_releases);

  bool is_active_ = false;
  uint64_t group_start_ = 0;
  uint64_t count_ = 0;
  std::vector<Party> parties_;

  /// By the start of their group.
  std::unordered_map<uint64_t, std::vector<Release>> releases_;

  /// What a read of each variable makes known.
  std::unordered_map<uintptr_t, Knowledge> carried_;
};

}  // namespace metalloid::check
