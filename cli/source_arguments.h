#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "metalloid/source.h"

namespace metalloid::cli {

/// The file, and how to compile it.
class SourceArguments {
 public:
  void add_options(std::vector<Option>& options);

  /// Adds those that matter only to a command about one kernel.
  void add_kernel_options(std::vector<Option>& options);

  const std::string& path() const { return *file_; }
  Source load() const;

  /// The one named by --kernel, or else the source's only kernel.
  std::string kernel_name(const Source& source) const;

 private:
  Option::Single file_;
  Option::Single kernel_;
  Option::Single math_;
  Option::Repeated include_dirs_;
  Option::Repeated defines_;
  Option::Repeated constants_;
  bool unchecked_ = false;
};

}  // namespace metalloid::cli
