#pragma once

#include <string>
#include <vector>

#include "cli/bindings.h"
#include "cli/npy.h"

namespace metalloid::cli {

/// An array that is saved after the launch.
struct Result {
  std::string name;
  std::string path;
  NpyHeader header;
  Array array;
};

/// An --in that the kernel is able to write.
struct WritableInput {
  Binding binding;
  Array array;
  size_t hash_before = 0;

  /// Wait for the launch first.
  bool has_changed() const;
};

/// A launch's arguments, on the kernel's device.
struct Buffers {
  std::vector<Argument> arguments;
  std::vector<Result> results;
  std::vector<WritableInput> writable_inputs;
};

/// Reads the input files, and makes each --out as zeros.
Buffers load_buffers(const Kernel& kernel,
                     const std::vector<Binding>& bindings);

/// Throws what save_results() would about the paths, and changes nothing.
void check_destinations(const std::vector<Result>& results);

/// Writes every file beside its destination before any is replaced.
void save_results(const std::vector<Result>& results);

}  // namespace metalloid::cli
