#include "backend/cpu/threads/code_range.h"

#include <dlfcn.h>
#include <sys/ucontext.h>

#include <algorithm>
#include <array>
#include <span>

#ifdef __APPLE__
#include <mach-o/getsect.h>
#else
#include <link.h>
#endif

namespace metalloid::backend::cpu {
namespace {

struct Registers {
  uintptr_t program_counter;

  /// The stack pointer on x86, and the link register on arm64.
  uintptr_t linkage;
};

Registers registers_of(const ucontext_t& context) {
#if defined(__APPLE__) && defined(__x86_64__)
  return {context.uc_mcontext->__ss.__rip, context.uc_mcontext->__ss.__rsp};
#elif defined(__APPLE__)
  return {context.uc_mcontext->__ss.__pc, context.uc_mcontext->__ss.__lr};
#elif defined(__x86_64__)
  return {static_cast<uintptr_t>(context.uc_mcontext.gregs[REG_RIP]),
          static_cast<uintptr_t>(context.uc_mcontext.gregs[REG_RSP])};
#else
  return {context.uc_mcontext.pc, context.uc_mcontext.regs[30]};
#endif
}

/// Right in a function that has no frame.
uintptr_t return_address(const Registers& registers) {
#ifdef __x86_64__
  return *reinterpret_cast<const uintptr_t*>(registers.linkage);
#else
  return registers.linkage;
#endif
}

/// The versions that the loader has chosen for this processor.
const std::array<uintptr_t, 3>& memory_functions() {
  const auto find = [](const char* name) {
    return reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, name));
  };
  static const std::array<uintptr_t, 3> functions = {
      find("memcpy"), find("memmove"), find("memset")};
  return functions;
}

}  // namespace

CodeRange::CodeRange(const void* function)
    : begin_(reinterpret_cast<uintptr_t>(function)) {
  // A signal's handler could not look them up.
  memory_functions();
#ifdef __APPLE__
  Dl_info library = {};
  dladdr(function, &library);
  begin_ = reinterpret_cast<uintptr_t>(getsegmentdata(
      static_cast<const mach_header_64*>(library.dli_fbase), "__TEXT", &size_));
#else
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* argument) {
        CodeRange& range = *static_cast<CodeRange*>(argument);
        for (const auto& segment :
             std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          const uintptr_t begin = library->dlpi_addr + segment.p_vaddr;
          if (segment.p_type == PT_LOAD &&
              range.begin_ - begin < segment.p_memsz) {
            range.begin_ = begin;
            range.size_ = segment.p_memsz;
            return 1;
          }
        }
        return 0;
      },
      this);
#endif
}

bool CodeRange::was_interrupted(const void* context) const {
  // No symbol gives their extent, and versions share code on both sides.
  constexpr uintptr_t reach_bytes = 4096;
  const Registers registers =
      registers_of(*static_cast<const ucontext_t*>(context));
  const auto is_near = [&](uintptr_t function) {
    return registers.program_counter - function + reach_bytes < 2 * reach_bytes;
  };
  return contains(registers.program_counter) ||
         (std::ranges::any_of(memory_functions(), is_near) &&
          contains(return_address(registers)));
}

}  // namespace metalloid::backend::cpu
