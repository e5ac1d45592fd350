// What the library tells the checker (../check/runtime.h). Here it is nothing.
#pragma once

namespace __rt {

__attribute__((always_inline)) constexpr void note_division(bool, bool) {}
__attribute__((always_inline)) constexpr void note_conversion(bool, float) {}
template <class T>
__attribute__((always_inline)) constexpr void note_shift(T, unsigned) {}
__attribute__((always_inline)) inline void act_for_lane(unsigned) {}

template <class T>
__attribute__((always_inline)) inline T inactive_lane_value(unsigned) {
  return T();
}

}  // namespace __rt
