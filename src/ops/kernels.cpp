#include "ops/kernels.h"

#include <algorithm>
#include <set>

namespace metalloid {

/// The text of a file of kernels/, built in by metalloid_embed().
std::string_view operation_kernels(std::string_view path);

namespace ops {
namespace {

/// The files are not on disk, so their includes of each other are made here.
// NOLINTNEXTLINE(misc-no-recursion): each file is entered once.
void append_file(std::string_view file, std::set<std::string_view>& seen,
                 std::string& source) {
  constexpr std::string_view include = "#include \"";
  if (!seen.insert(file).second) {
    return;
  }
  const auto mark_line = [&](size_t number) {
    source += "#line " + std::to_string(number) + " \"kernels/";
    source.append(file).append("\"\n");
  };
  std::string_view rest = operation_kernels(file);
  mark_line(1);
  for (size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.starts_with(include)) {
      append_file(line.substr(include.size(), line.size() - include.size() - 1),
                  seen, source);
      mark_line(number + 1);
    } else {
      source.append(line == "#pragma once" ? "" : line).append("\n");
    }
  }
}

}  // namespace

Macros& Macros::set(std::string_view name, std::string_view value) {
  text_.append("#define ").append(name).append(" ").append(value).append("\n");
  return *this;
}

Macros& Macros::set(std::string_view name, uint64_t value) {
  return set(name, std::to_string(value));
}

Macros& Macros::set(std::string_view name, DType dtype) {
  return set(name, msl_name_of(dtype));
}

std::string identity_of(const Device& device) {
  const Limits& limits = device.limits();
  const Size3& groups = limits.max_groups_per_axis;
  const Size3& threads = limits.max_threads_per_axis;
  std::string identity;
  identity.reserve(256);
  identity.append(device.name())
      .append("\n")
      .append(limits.origin)
      .append("\n");
  // Every grid here has one axis.
  for (const uint64_t figure :
       {groups.x, threads.x, limits.max_group_size,
        limits.max_threadgroup_memory_bytes, limits.max_buffer_bytes}) {
    identity.append(reinterpret_cast<const char*>(&figure), sizeof(figure));
  }
  return identity;
}

Kernel kernel_for(const Device& device, std::string_view file,
                  std::string_view name, const Macros& macros) {
  const Library& library = detail::once_per_process(
      identity_of(device).append(file) + macros.text(), [&] {
        std::string source = macros.text();
        std::set<std::string_view> seen;
        append_file(file, seen, source);
        return device.compile(source);
      });
  return library.kernel(name);
}

}  // namespace ops
}  // namespace metalloid
