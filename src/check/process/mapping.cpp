#include "check/process/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>

#include "base/checked.h"
#include "base/files.h"
#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::check {
namespace {

#ifdef __linux__
/// Moves whole pages, one of the system's mappings at a time.
void move_whole_pages(std::byte* to, std::byte* from, uint64_t size_bytes,
                      bool is_writable) {
  const auto first = reinterpret_cast<uintptr_t>(from);
  uint64_t done = 0;
  std::istringstream maps(read_file("/proc/self/maps").value_or(""));
  for (std::string line; done < size_bytes && std::getline(maps, line);) {
    // "begin-end rwxp ..."
    const size_t dash = line.find('-');
    const size_t space = line.find(' ');
    const uint64_t end =
        parse_unsigned(line.substr(dash + 1, space - dash - 1), 16).value_or(0);
    if (end <= first + done) {
      continue;
    }
    if (parse_unsigned(line.substr(0, dash), 16) > first + done) {
      throw DeviceError(
          "[check] An array is in memory that a child process does not "
          "inherit, such as pinned memory. Check a copy of it.");
    }
    const uint64_t part = std::min(end - first, size_bytes) - done;
    const bool is_own = line[space + 2] == 'w' && line[space + 4] == 'p';
    if ((is_writable && !is_own) ||
        mremap(from + done, part, part, MREMAP_MAYMOVE | MREMAP_FIXED,
               to + done) == MAP_FAILED) {
      std::memcpy(to + done, from + done, part);
    }
    done += part;
  }
  std::memcpy(to + done, from + done, size_bytes - done);
}
#else
void move_whole_pages(std::byte* to, std::byte* from, uint64_t size_bytes,
                      bool /*is_writable*/) {
  std::memcpy(to, from, size_bytes);
}
#endif

}  // namespace

Mapping::Mapping(uint64_t size_bytes, Sharing sharing) {
  void* memory = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                      (sharing == Sharing::none ? MAP_PRIVATE : MAP_SHARED) |
                          MAP_ANONYMOUS | MAP_NORESERVE,
                      -1, 0);
  if (memory == MAP_FAILED) {
    throw DeviceError(formatted(
        "[check] The system refused {} of address space: {}. Lift the limit on "
        "virtual memory (ulimit -v, vm.overcommit_memory).",
        count_of(size_bytes, "byte"), describe_errno(errno)));
  }
#ifdef MADV_NOHUGEPAGE
  madvise(memory, size_bytes, MADV_NOHUGEPAGE);
  madvise(memory, size_bytes, MADV_DONTDUMP);
#endif
  memory_ = {memory, Unmapper{size_bytes}};
}

void Mapping::Unmapper::operator()(void* memory) const {
  munmap(memory, size_bytes);
}

uint64_t page_bytes() { return static_cast<uint64_t>(sysconf(_SC_PAGESIZE)); }

void move_pages(std::byte* to, std::byte* from, uint64_t size_bytes,
                bool is_writable) {
  // Pages at the ends hold other data too, and are copied.
  const auto first = reinterpret_cast<uintptr_t>(from);
  const uint64_t page = page_bytes();
  const uint64_t head = std::min(round_up(first, page) - first, size_bytes);
  const uint64_t body = (size_bytes - head) / page * page;
  std::copy_n(from, head, to);
  std::copy(from + head + body, from + size_bytes, to + head + body);
  if (body != 0) {
    move_whole_pages(to + head, from + head, body, is_writable);
  }
}

}  // namespace metalloid::check
