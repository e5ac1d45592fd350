#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace metalloid::check {

/// One access: when, from where in the code, and by which thread of its group.
/// A later tick is a greater number, and 0 stands for none.
struct Stamp {
  static constexpr int site_shift = 10;
  static constexpr int tick_shift = 25;
  static constexpr uint32_t max_sites = 1U << (tick_shift - site_shift);

  static uint32_t thread(uint64_t stamp) { return stamp & 1023; }
  static uint32_t site(uint64_t stamp) {
    return (stamp >> site_shift) & (max_sites - 1);
  }
};

/// The stamps kept for each cell. Two reads are enough: see Races::keep_read().
enum Plane : uint8_t {
  write_plane,
  read_plane,
  second_read_plane,
  atomic_write_plane,
  atomic_read_plane,
  /// Only the stores that no update may meet.
  atomic_store_plane,
  plane_count,
};

/// The stamps of 4 KB of memory. Its cells are as large as every access so far
/// allows, and a plane exists only once it is used.
class ShadowPage {
 public:
  static constexpr int bits = 12;
  static constexpr uint64_t bytes = uint64_t{1} << bits;

  /// Splits the cells until these bytes are whole cells.
  void fit(uint64_t offset, uint64_t size) {
    if (((offset | size) & ((16U >> splits_) - 1)) != 0) {
      split(4 - std::countr_zero(offset | size));
    }
  }

  /// Whether these bytes are just one cell.
  bool is_one_cell(uint64_t offset, uint64_t size) const {
    return size == 16U >> splits_ && (offset & (size - 1)) == 0;
  }

  /// A cell has 2^shift bytes.
  int shift() const { return 4 - splits_; }

  uint64_t stamp(Plane plane, uint64_t cell) const {
    return planes_[plane] != nullptr ? planes_[plane][cell] : 0;
  }

  /// Null until a slot of it has been asked for.
  uint64_t* cells(Plane plane) const { return planes_[plane]; }
  uint64_t& slot(Plane plane, uint64_t cell) {
    if (planes_[plane] == nullptr) {
      planes_[plane] = new_plane();
    }
    return planes_[plane][cell];
  }

  bool has_atomics() const {
    return planes_[atomic_write_plane] != nullptr ||
           planes_[atomic_read_plane] != nullptr;
  }
  bool has_writes() const {
    return planes_[write_plane] != nullptr ||
           planes_[atomic_write_plane] != nullptr;
  }
  uint64_t last_write(uint64_t cell) const {
    return std::max(stamp(write_plane, cell), stamp(atomic_write_plane, cell));
  }

 private:
  uint64_t* new_plane() const;
  void split(int splits);

  // All zeros is an untouched page. The planes last until the process ends.
  std::array<uint64_t*, plane_count> planes_;
  int splits_;
};

}  // namespace metalloid::check
