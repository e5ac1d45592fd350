#pragma once

#include <string>
#include <string_view>

namespace metalloid {

/// METALLOID_DEBUG, or "0".
std::string debug_setting();

/// A debugger or a profiler reads a kernel's files when it likes, even after
/// the process has ended. This keeps one in a private folder under TMPDIR,
/// which is made at the first call and never removed, and gives its path.
/// `name` may lie in a folder of its own.
std::string keep_for_debugging(const std::string& name, std::string_view bytes);

}  // namespace metalloid
