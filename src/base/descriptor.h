#pragma once

#include <unistd.h>

#include <utility>

namespace metalloid {

/// Owns a file descriptor. A negative number stands for none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  ~Descriptor() { close(); }
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Gives it up without closing it.
  void release() { number_ = -1; }

  /// False, with errno set, if the system reports a late failure to write.
  bool close() {
    return number_ < 0 || ::close(std::exchange(number_, -1)) == 0;
  }

 private:
  int number_;
};

}  // namespace metalloid
