#include "compiler/installation.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/files.h"
#include "base/format.h"
#include "base/never_destroyed.h"
#include "base/once_map.h"
#include "metalloid/error.h"

#ifdef __linux__
#include <sys/auxv.h>
#endif

// metalloid-config.cmake defines it anew, for an installation that was moved.
extern "C" [[gnu::weak]] const char* metalloid_install_prefix() {
  return METALLOID_INSTALL_PREFIX;
}

namespace metalloid::msl {
namespace {

/// The folder of the program or shared library that holds this code.
std::filesystem::path own_folder() {
  Dl_info own = {};
  dladdr(reinterpret_cast<void*>(&own_folder), &own);
  const char* path = own.dli_fname != nullptr ? own.dli_fname : "";
#ifdef __linux__
  // For a program, dladdr gives only the name that it was called by.
  Dl_info program = {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  dladdr(reinterpret_cast<void*>(getauxval(AT_PHDR)), &program);
  if (program.dli_fbase == own.dli_fbase) {
    path = "/proc/self/exe";
  }
#endif
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored).parent_path();
}

Installation find_installation() {
  const std::filesystem::path own = own_folder();
  std::string findings;
  for (const std::filesystem::path& prefix :
       {own, own.parent_path(),
        std::filesystem::path(metalloid_install_prefix()),
        std::filesystem::path(METALLOID_BUILD_FOLDER)}) {
    if (!prefix.is_absolute()) {
      continue;
    }
    const std::filesystem::path folder = prefix / "libexec/metalloid";
    const auto identity = read_file(folder / "identity", 1024);
    if (identity && identity->starts_with(protocol_identity())) {
      return {folder / "metalloid-compiler", *identity};
    }
    findings += formatted("{}'{}' has {}", findings.empty() ? "" : "; ",
                          folder.string(),
                          identity ? "that of another version" : "none");
  }
  throw DeviceError(formatted(
      "[compile] Metalloid's compiler is missing: {}. Install Metalloid again, "
      "or copy its folder libexec beside your program.",
      findings));
}

constinit NeverDestroyed<OnceMap<int, Installation>> found_installation;

}  // namespace

const Installation& installation() {
  return found_installation->get(0, find_installation);
}

}  // namespace metalloid::msl
