#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "metalloid/compile_options.h"
#include "metalloid/kernel.h"

namespace metalloid {

namespace detail {
struct LibraryState;
}

/// The kernels of one source. Each is compiled when it is first asked for.
class Library {
 public:
  Device device() const;

  /// Kernel names and `host_name`s, in source order.
  const std::vector<std::string>& names() const;

  /// `constants` add to, and override, those given at compile time.
  Kernel kernel(std::string_view name, const Constants& constants = {}) const;

 private:
  friend struct detail::Access;
  explicit Library(std::shared_ptr<detail::LibraryState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<detail::LibraryState> state_;
};

}  // namespace metalloid
