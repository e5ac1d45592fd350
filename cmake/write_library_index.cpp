// Run at build time: writes the definition of msl::built_library_index().
#include <cstdio>
#include <exception>

#include "base/files.h"
#include "base/format.h"
#include "msl/library_index.h"

std::string_view metalloid::msl::built_library_index() { return {}; }

int main(int /*argc*/, char** argv) {
  using namespace metalloid;
  try {
    write_file_atomically(
        argv[1],
        formatted("#include \"msl/library_index.h\"\n\n"
                  "std::string_view metalloid::msl::"
                  "built_library_index() {{\n  return R\"({})\";\n}}\n",
                  msl::scan_library_index()));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
