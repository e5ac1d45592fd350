#include "base/shared_library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <vector>

#include "base/files.h"

#ifdef __GLIBC__
#include <link.h>
#endif

namespace metalloid {
namespace {

#ifdef __GLIBC__

std::vector<std::string> loaded_paths() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        static_cast<decltype(paths)*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

/// The program's run path, LD_LIBRARY_PATH and the system's folders.
std::vector<std::string> loader_folders() {
  const std::unique_ptr<void, int (*)(void*)> program(
      dlopen(nullptr, RTLD_LAZY), dlclose);
  Dl_serinfo sizes = {};
  std::vector<std::string> folders;
  if (dlinfo(program.get(), RTLD_DI_SERINFOSIZE, &sizes) != 0) {
    return folders;
  }
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof(sizes) + 1, sizes);
  if (dlinfo(program.get(), RTLD_DI_SERINFO, room.data()) == 0) {
    const Dl_serpath* paths = room.front().dls_serpath;
    for (unsigned index = 0; index < sizes.dls_cnt; ++index) {
      folders.emplace_back(paths[index].dls_name);
    }
  }
  return folders;
}

#else

std::vector<std::string> loaded_paths() { return {}; }
std::vector<std::string> loader_folders() {
  return {"/usr/local/lib", "/usr/lib"};
}

#endif

/// Whatever the version of the loader's cache, it holds paths as C strings.
std::optional<std::string> cached_path(const std::string& ending) {
  const std::string table = read_file("/etc/ld.so.cache").value_or("");
  const std::string wanted = ending + '\0';
  for (size_t end = table.find(wanted); end != std::string::npos;
       end = table.find(wanted, end + 1)) {
    std::string path = &table[table.rfind('\0', end) + 1];
    if (access(path.c_str(), R_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_library(const std::string& name) {
  const std::string ending = "/" + name;
  for (const std::string& path : loaded_paths()) {
    if (path.ends_with(ending)) {
      return path;
    }
  }
  for (const std::string& folder : loader_folders()) {
    if (access((folder + ending).c_str(), R_OK) == 0) {
      return folder + ending;
    }
  }
  return cached_path(ending);
}

SharedLibrary::SharedLibrary(const std::string& name_or_path)
    : handle_(dlopen(name_or_path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!handle_) {
    const char* cause = dlerror();  // NOLINT(concurrency-mt-unsafe)
    failure_ = cause != nullptr ? cause : "unknown cause";
  }
}

void SharedLibrary::Closer::operator()(void* handle) const { dlclose(handle); }

void* SharedLibrary::address_of(const char* name) const {
  return handle_ ? dlsym(handle_.get(), name) : nullptr;
}

std::string SharedLibrary::path_of(const char* name) const {
  Dl_info info = {};
  void* address = address_of(name);
  if (address == nullptr || dladdr(address, &info) == 0 ||
      info.dli_fname == nullptr) {
    return {};
  }
  return info.dli_fname;
}

}  // namespace metalloid
