#pragma once

namespace metalloid {

/// For `constinit` state of the whole process. Another thread may use it during
/// exit, and a fork cannot catch it half made, as it can a function's static.
template <class T>
union NeverDestroyed {
  constexpr NeverDestroyed() : value() {}
  ~NeverDestroyed() {}  // NOLINT(modernize-use-equals-default)

  T* operator->() { return &value; }

  T value;
};

}  // namespace metalloid
