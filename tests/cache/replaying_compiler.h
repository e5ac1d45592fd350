#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string>

#include "backend/cpu/compiler.h"
#include "support/private_cache.h"

namespace metalloid::test {

/// The CPU's compiler while it lives. It runs the real one once for each input,
/// and afterwards copies what that made, which is many times quicker.
class ReplayingCompiler {
 public:
  ReplayingCompiler() { install(""); }

  /// With a remark, it is another program that does the same.
  void install(const std::string& remark) const {
    write_file_atomically(path_, R"sh(#!/bin/sh
echo >>"$0.starts"
for word; do
  case $word in *.cpp) input=$word ;; *.so) output=$word ;; esac
done
made="$0.$(cksum <"$input")"
if [ -f "$made" ]; then exec cp "$made" "$output"; fi
"$REAL_COMPILER" "$@" && cp "$output" "$made"
# )sh" + remark);
    chmod(path_.c_str(), 0700);
  }

  size_t starts() const {
    return std::filesystem::file_size(path_ + ".starts");
  }

 private:
  TemporaryDirectory folder_;
  std::string path_ = folder_.file("compiler");
  ScopedVariable real_{"REAL_COMPILER", backend::cpu::find_compiler()};
  ScopedVariable chosen_{"METALLOID_CXX", path_};
};

}  // namespace metalloid::test
