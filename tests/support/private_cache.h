#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "base/environment.h"
#include "base/files.h"

namespace metalloid::test {

// NOLINTBEGIN(concurrency-mt-unsafe)
/// Sets an environment variable while it lives. Empty counts as not set.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value)
      : name_(name), before_(environment_variable(name)) {
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() {
    before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
  std::optional<std::string> before_;
};
// NOLINTEND(concurrency-mt-unsafe)

/// An empty cache, which is this process's while it lives.
struct PrivateCache {
  TemporaryDirectory parent;
  std::string path = parent.file("cache");
  ScopedVariable folder{"METALLOID_CACHE_DIR", path};
  ScopedVariable is_on{"METALLOID_CACHE", "1"};
};

}  // namespace metalloid::test
