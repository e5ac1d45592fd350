#pragma once

#include <string>
#include <vector>

#include "cli/launch_arguments.h"
#include "cli/npy.h"

namespace metalloid::cli {

/// An array that is saved after the launch.
struct Result {
  std::string name;
  std::string path;
  NpyHeader header;
  Array array;

  /// Whether it was read from its file, and what that holds after it.
  bool is_update = false;
  uint64_t trailing_bytes = 0;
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
  std::vector<detail::Misfit> misfits;
};

/// Reads the input files, and makes each --out as zeros.
Buffers load_buffers(const Kernel& kernel,
                     const std::vector<Binding>& bindings);

/// The same, but it lists the records that do not fit and refuses none.
Buffers load_buffers_to_check(const Kernel& kernel,
                              const std::vector<Binding>& bindings);

/// Refuses to save over a file that the launch only reads.
void check_is_no_input(const std::string& path, const Launch& launch);

/// Throws what save_results() would about the paths, and refuses to lose any
/// data that was not meant to be replaced. It changes nothing.
void check_destinations(const std::vector<Result>& results,
                        const Launch& launch);

/// Writes every file beside its destination before any is replaced.
void save_results(const std::vector<Result>& results);

}  // namespace metalloid::cli
