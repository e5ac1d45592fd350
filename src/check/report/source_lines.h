#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "backend/backend.h"
#include "check/program.h"

namespace metalloid::check {

/// The user's text by file and line, as `#line` directives number it. Included
/// files are read when they are asked for.
class SourceLines {
 public:
  explicit SourceLines(const backend::KernelSource& source);

  /// Empty if it is not known.
  const std::string& text_of(const SourceLine& line);

  /// The lines of the declaration around this one, to the end of its body.
  std::vector<std::string> declaration_at(const SourceLine& line);

 private:
  void add(SourceLine line, std::string_view text);

  std::map<SourceLine, std::string> lines_;
  std::set<std::string> files_;

  /// In the order of the text, which `#line` does not change.
  std::vector<SourceLine> order_;
};

}  // namespace metalloid::check
