#pragma once

#include <memory>
#include <optional>
#include <string>

namespace metalloid {

/// Owns a library loaded with dlopen. Its symbols stay private to it.
class SharedLibrary {
 public:
  SharedLibrary() = default;

  /// On failure the result is false, and failure() says why.
  explicit SharedLibrary(const std::string& name_or_path);

  explicit operator bool() const { return handle_ != nullptr; }
  const std::string& failure() const { return failure_; }

  /// Null if there is no such symbol.
  template <class T>
  T* find(const char* name) const {
    return reinterpret_cast<T*>(address_of(name));
  }

  /// The file that a symbol came from. Empty if there is no such symbol.
  std::string path_of(const char* name) const;

 private:
  struct Closer {
    void operator()(void* handle) const;
  };

  void* address_of(const char* name) const;

  std::unique_ptr<void, Closer> handle_;
  std::string failure_;
};

/// The file that the loader would take for this name, without loading it: one
/// that is loaded already, else the first in its folders or its cache.
std::optional<std::string> find_library(const std::string& name);

}  // namespace metalloid
