#include "fuzz/sandbox.h"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/files.h"
#include "base/format.h"
#include "fuzz/harness.h"
#include "msl/preprocessor.h"

namespace metalloid::fuzz {
namespace {

constexpr const char* source_name = "sandbox/main.metal";

// libFuzzer looks at its own files between inputs.
thread_local bool is_confined = false;

bool is_hidden(std::string_view path) {
  return is_confined && (!path.starts_with("sandbox/") ||
                         path.find("..") != std::string_view::npos);
}

bool can_include(const std::string& name) {
  const std::string source =
      formatted("#if __has_include(\"{}\")\nyes\n#endif", name);
  return !msl::preprocess(source, {.file_name = source_name}).tokens.empty();
}

}  // namespace

Confinement::Confinement() { is_confined = true; }
Confinement::~Confinement() { is_confined = false; }

const char* make_sandbox() {
  std::filesystem::create_directories("sandbox/d");
  write_file_atomically("sandbox/a.h", "#pragma once\n#define A(x) x + 1\n");
  write_file_atomically("sandbox/b.h", "#ifndef B\n#define B\nint b;\n#endif");
  write_file_atomically("sandbox/c.h", "#ifdef C\n#include \"c.h\"\n#endif\nC");
  write_file_atomically("sandbox/d/e.h", "#if E\n#else\nE(\n#endif\n");
  write_file_atomically("outside.h", "");
  require(can_include("../outside.h"), "the decoy is there");
  const Confinement confinement;
  require(can_include("a.h") && !can_include("../outside.h") &&
              !can_include(std::filesystem::absolute("outside.h")),
          "#include is kept to the sandbox");
  return source_name;
}

}  // namespace metalloid::fuzz

// The linker sends `stat` here, and the preprocessor opens only what it finds.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __real_stat(const char* path, struct stat* status);

extern "C" int __wrap_stat(const char* path, struct stat* status) {
  if (metalloid::fuzz::is_hidden(path)) {
    errno = ENOENT;
    return -1;
  }
  return __real_stat(path, status);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
