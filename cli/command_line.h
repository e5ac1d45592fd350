#pragma once

namespace metalloid::cli {

/// The whole `metalloid` program. Gives its exit status: 0 done, 1 failed,
/// 2 wrong usage.
int run_command_line(int argc, const char* const* argv);

}  // namespace metalloid::cli
