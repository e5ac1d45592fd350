#pragma once

#include <cstdint>
#include <string>

namespace metalloid::backend::cpu {

/// "AMD EPYC 7R13 Processor".
std::string processor_name();

/// Differs between processors whose features differ.
std::string processor_identity();

uint64_t physical_memory_bytes();

/// METALLOID_THREADS, else as many as affinity and the cgroup's quota allow.
uint32_t usable_threads();

/// While one lives, this thread rounds to nearest, keeps denormals and traps on
/// nothing, whatever another library has set.
class StandardArithmetic {
 public:
  StandardArithmetic();
  ~StandardArithmetic();
  StandardArithmetic(const StandardArithmetic&) = delete;
  StandardArithmetic& operator=(const StandardArithmetic&) = delete;

 private:
  uint64_t saved_;
};

}  // namespace metalloid::backend::cpu
