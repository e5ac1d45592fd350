#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "msl/preprocess/output.h"
#include "msl/preprocessor.h"

namespace metalloid::msl::pp {

/// A decoded source: the main one, a file on disk or a built-in header.
struct SourceFile {
  uint32_t id = 0;
  std::string_view text;
  std::vector<uint32_t> splices;
  bool is_built_in = false;

  /// Set by `#pragma once`.
  bool is_read_once = false;

  /// The macro whose `#ifndef` encloses the whole file, if there is one.
  std::string_view guard;
};

/// Finds included files, and reads each once. A `header` is a name with its
/// quotes or angle brackets.
class Includes {
 public:
  Includes(const PreprocessOptions& options, Output& output)
      : options_(options), output_(output) {}

  SourceFile& add(std::string name, std::string_view bytes);
  SourceFile& add_main(std::string_view bytes);

  bool exists(std::string_view header, const SourceFile& from,
              Location location);

  /// Throws, naming the folders searched, if there is no such file.
  SourceFile& open(std::string_view header, const SourceFile& from,
                   Location location);

 private:
  using Identity = std::pair<uint64_t, uint64_t>;

  SourceFile* find(std::string_view header, const SourceFile& from,
                   Location location);
  SourceFile* find_built_in(const std::string& name);
  SourceFile* find_on_disk(const std::string& path, Location location);
  std::vector<std::string> folders_for(std::string_view header,
                                       const SourceFile& from) const;

  const PreprocessOptions& options_;
  Output& output_;
  std::deque<SourceFile> files_;
  std::map<std::string, SourceFile*> built_in_;
  std::map<Identity, SourceFile*> on_disk_;
  uint64_t searches_ = 0;
  uint64_t bytes_read_ = 0;
};

}  // namespace metalloid::msl::pp
