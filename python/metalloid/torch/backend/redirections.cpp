// Changes where one of PyTorch's libraries goes when it calls a function, in
// its table of jump slots. It is for the few choices that PyTorch fixes when it
// is built, and offers no interface for.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

#include "backing.h"

namespace metalloid::mps {
namespace {

struct Slot {
  std::string_view library;
  std::string_view symbol;
  void** address = nullptr;
  void* original = nullptr;
};

std::vector<Slot> redirected;

/// The loader has already relocated the addresses in a dynamic section.
uintptr_t dynamic_value(const dl_phdr_info& library, int64_t tag) {
  for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) {
      continue;
    }
    const auto* entry =
        reinterpret_cast<const Elf64_Dyn*>(library.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) {
        return entry->d_un.d_val;
      }
    }
  }
  return 0;
}

int find_slot(dl_phdr_info* library, size_t, void* wanted) {
  Slot& slot = *static_cast<Slot*>(wanted);
  if (!std::string_view(library->dlpi_name).ends_with(slot.library)) {
    return 0;
  }
  const auto value = [&](int64_t tag) { return dynamic_value(*library, tag); };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(value(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(value(DT_STRTAB));
  const std::span calls(reinterpret_cast<const Elf64_Rela*>(value(DT_JMPREL)),
                        value(DT_PLTRELSZ) / sizeof(Elf64_Rela));
  for (const Elf64_Rela& call : calls) {
    const char* name = names + symbols[ELF64_R_SYM(call.r_info)].st_name;
    if (std::string_view(name).starts_with(slot.symbol)) {
      // The slot itself may still lead to the loader, which would overwrite it.
      slot.original = dlsym(RTLD_DEFAULT, name);
      slot.address =
          reinterpret_cast<void**>(library->dlpi_addr + call.r_offset);
    }
  }
  return 1;
}

}  // namespace

void redirect(std::string_view library, std::string_view symbol, void* target,
              void** original) {
  Slot slot = {library, symbol};
  dl_iterate_phdr(find_slot, &slot);
  const auto page_bytes = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto page = reinterpret_cast<uintptr_t>(slot.address) & -page_bytes;
  TORCH_CHECK(slot.original != nullptr &&
                  mprotect(reinterpret_cast<void*>(page), page_bytes,
                           PROT_READ | PROT_WRITE) == 0,
              "its ", library.substr(1), " has no jump slot for ", symbol);
  if (original != nullptr) {
    *original = slot.original;
  }
  *slot.address = target;
  redirected.push_back(slot);
}

void undo_redirections() {
  for (const Slot& slot : std::exchange(redirected, {})) {
    *slot.address = slot.original;
  }
}

}  // namespace metalloid::mps
