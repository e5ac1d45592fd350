#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/entry.h"
#include "compiler/job.h"
#include "compiler/metal_request.h"
#include "compiler/source.h"

namespace metalloid::msl {

/// A kernel with MSL's meaning made explicit, for no target in particular.
struct NeutralKernel {
  Entry entry;
  std::shared_ptr<const std::string> bitcode;
};

/// Differs whenever the name or a constant does. It is a part of the stored
/// format of tuning results.
std::string kernel_key(std::string_view name, const Constants& constants);

/// One source with the files that it includes, as they were when it was made.
/// It is immutable, so threads share it. The compiler program does its work,
/// except where the cache on disk has the outline or the neutral kernel.
class Module {
 public:
  /// Throws CompileError with the user's file and line.
  Module(std::string_view text, const CompileOptions& options);

  const std::vector<std::string>& names() const { return outline_.names; }
  const std::vector<FunctionConstant>& function_constants() const {
    return outline_.function_constants;
  }
  const SourceInput& input() const { return input_; }
  const std::string& file_name() const { return input_.file_name; }

  /// Differs whenever the source, an included file, an option or the
  /// compiler does.
  const std::string& fingerprint() const { return fingerprint_; }

  /// Of the tokens alone, so comments, layout and file names play no part.
  const std::string& code_fingerprint() const {
    return outline_.code_fingerprint;
  }

  /// An unknown name is an ArgumentError that lists the nearest ones.
  NeutralKernel kernel(std::string_view name, const Constants& constants) const;

  /// A binary or text for what kernel() gave with these constants.
  std::string generate(const Entry& entry, const std::string& bitcode,
                       const Constants& constants, const Job& job) const;

  /// MSL for Apple's compiler that holds this entry.
  std::string for_metal(std::string_view name, const Constants& constants,
                        const MetalRequest& request) const;

 private:
  SourceInput input_;
  Outline outline_;
  std::string fingerprint_;
};

}  // namespace metalloid::msl
