#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "metalloid/compile_options.h"
#include "metalloid/source.h"
#include "msl/entry.h"
#include "msl/metal/request.h"

namespace metalloid::msl {

inline constexpr std::string_view one_loop_account =
    "as one loop, since its threads never wait for each other";

/// A kernel for the CPU that runs all the threads of a crew in one call.
struct LoopForm {
  /// As from Module::lower. Empty if the kernel has no such form.
  std::string text;

  /// How it runs, or else why it has none.
  std::string account;
};

/// One source, preprocessed and scanned. It is immutable, so threads share it.
class Module {
 public:
  /// Throws CompileError with the user's file and line.
  Module(std::string_view text, const CompileOptions& options);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const std::vector<std::string>& names() const;

  /// Differs whenever the preprocessed source, or a line number in it, does.
  const std::string& fingerprint() const;

  /// Of the tokens alone, so comments, layout and file names play no part.
  /// Stored tuning results are found by it, so its recipe must not change.
  const std::string& code_fingerprint() const;

  /// An unknown name is an ArgumentError that lists the nearest ones.
  Entry entry(std::string_view name) const;

  /// C++20 for one entry on the CPU or CUDA: the parts of the standard library
  /// and of the source that it reaches, inside `namespace __msl`, ending with
  ///
  ///     constexpr auto __entry() { return &kernel; }
  ///     constexpr bool __enabled[] = {..., true}; // For each parameter.
  ///     constexpr unsigned __max_group_size = N;  // 0 with no attribute.
  ///
  /// A back end puts its `namespace __rt` (prelude/README.md) before the text,
  /// and its own entry point after it.
  std::string lower(std::string_view name, const Constants& constants,
                    Target target) const;

  LoopForm lower_to_loops(std::string_view name,
                          const Constants& constants) const;

  /// MSL for Apple's compiler that holds this entry.
  std::string for_metal(std::string_view name,
                        const MetalRequest& request) const;

  std::vector<FunctionConstant> function_constants() const;
  const std::string& file_name() const;

  /// The preprocessed source, as MSL.
  std::string preprocessed_text() const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace metalloid::msl
