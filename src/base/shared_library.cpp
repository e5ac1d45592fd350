#include "base/shared_library.h"

#include <dlfcn.h>

namespace metalloid {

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
