#include "check/monitor/memory/shadow.h"

#include <sys/mman.h>

#include <utility>
#include <vector>

#include "base/checked.h"
#include "check/process/mapping.h"

namespace metalloid::check {
namespace {

/// Zeroed planes. Faulting in their pages would cost more than using them, so
/// all but the first come from huge pages.
class PlanePool {
 public:
  uint64_t* take(int shift) {
    const uint64_t cells = ShadowPage::bytes >> shift;
    std::vector<uint64_t*>& spare = spare_[shift];
    if (!spare.empty()) {
      uint64_t* plane = spare.back();
      spare.pop_back();
      std::fill_n(plane, cells, 0);
      return plane;
    }
    if (cells_left_ < cells) {
      grow();
    }
    cells_left_ -= cells;
    return std::exchange(next_, next_ + cells);
  }

  void give_back(uint64_t* plane, int shift) { spare_[shift].push_back(plane); }

 private:
  void grow() {
    constexpr uint64_t huge_page_bytes = uint64_t{2} << 20;
    const uint64_t size =
        blocks_.empty() ? huge_page_bytes / 8 : 32 * huge_page_bytes;
    std::byte* start = blocks_.emplace_back(size + huge_page_bytes).get();
    const auto address = reinterpret_cast<uintptr_t>(start);
    start += round_up(address, huge_page_bytes) - address;
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#endif
    next_ = reinterpret_cast<uint64_t*>(start);
    cells_left_ = size / sizeof(uint64_t);
  }

  std::vector<Mapping> blocks_;
  std::array<std::vector<uint64_t*>, 5> spare_;
  uint64_t* next_ = nullptr;
  uint64_t cells_left_ = 0;
};

/// Only a child process uses it, on one thread.
PlanePool pool;

}  // namespace

[[gnu::noinline]] uint64_t* ShadowPage::new_plane() const {
  return pool.take(shift());
}

void ShadowPage::split(int splits) {
  const int more = splits - splits_;
  splits_ = splits;
  for (uint64_t*& plane : planes_) {
    if (plane != nullptr) {
      uint64_t* finer = new_plane();
      for (uint64_t cell = 0; cell < bytes >> shift(); ++cell) {
        finer[cell] = plane[cell >> more];
      }
      pool.give_back(std::exchange(plane, finer), shift() + more);
    }
  }
}

}  // namespace metalloid::check
