#include "check/shadow.h"

namespace metalloid::check {

uint64_t* ShadowPage::new_plane() const {
  return new uint64_t[bytes >> shift()]();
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
      delete[] plane;
      plane = finer;
    }
  }
}

}  // namespace metalloid::check
