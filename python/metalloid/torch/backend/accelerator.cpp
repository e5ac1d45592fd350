// PyTorch has one accelerator, fixed when it is built, and autograd fails on
// any other device that could be one. No interface changes that. So the two
// functions that decide it are redirected, in the tables through which
// PyTorch's libraries call them.
#include <ATen/DeviceAccelerator.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <string_view>

#include "backing.h"

namespace metalloid::mps {
namespace {

constexpr std::string_view core_library = "/libtorch_cpu.so";
constexpr std::string_view python_library = "/libtorch_python.so";
constexpr std::string_view get_accelerator =
    "_ZN2at11accelerator14getAcceleratorEb";
constexpr std::string_view is_accelerator =
    "_ZN2at11accelerator13isAcceleratorEN3c1010DeviceTypeE";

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
    if (slot.symbol == names + symbols[ELF64_R_SYM(call.r_info)].st_name) {
      slot.address =
          reinterpret_cast<void**>(library->dlpi_addr + call.r_offset);
    }
  }
  return 1;
}

template <class Function>
void redirect(Slot slot, Function* replacement) {
  dl_iterate_phdr(find_slot, &slot);
  const auto page_bytes = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto page = reinterpret_cast<uintptr_t>(slot.address) & -page_bytes;
  TORCH_CHECK(slot.address != nullptr &&
                  mprotect(reinterpret_cast<void*>(page), page_bytes,
                           PROT_READ | PROT_WRITE) == 0,
              "its ", slot.library.substr(1),
              " is linked so that its accelerator cannot change");
  slot.original =
      std::exchange(*slot.address, reinterpret_cast<void*>(replacement));
  redirected.push_back(slot);
}

std::optional<c10::DeviceType> choose_mps(bool) { return c10::kMPS; }

bool is_cuda(c10::DeviceType type) { return type == c10::kCUDA; }

}  // namespace

void become_accelerator(bool has_cuda) {
  redirect({python_library, get_accelerator}, choose_mps);
  if (has_cuda) {
    // Autograd goes on ordering CUDA's streams, and sees none on MPS.
    redirect({core_library, is_accelerator}, is_cuda);
  } else {
    redirect({core_library, get_accelerator}, choose_mps);
  }
}

void resign_as_accelerator() {
  for (const Slot& slot : std::exchange(redirected, {})) {
    *slot.address = slot.original;
  }
}

}  // namespace metalloid::mps
