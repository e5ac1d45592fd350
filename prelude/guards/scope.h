// What the guards' passes and runtime.cpp have in common.
#pragma once

namespace __rt {

// In a listed object's name: only the address of its start has been lost, so no
// other pointer is from it, not even one to its end.
inline constexpr unsigned long long lost_whole_flag = 1ULL << 63;

}  // namespace __rt
