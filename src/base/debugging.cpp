#include "base/debugging.h"

#include <filesystem>

#include "base/environment.h"
#include "base/files.h"

namespace metalloid {

std::string debug_setting() {
  return environment_variable("METALLOID_DEBUG").value_or("0");
}

std::string keep_for_debugging(const std::string& name,
                               std::string_view bytes) {
  static const auto& folder = *new TemporaryDirectory;
  const std::filesystem::path path = folder.file(name);
  std::error_code ignored;
  std::filesystem::create_directory(path.parent_path(), ignored);
  write_file_atomically(path, bytes);
  return path;
}

}  // namespace metalloid
