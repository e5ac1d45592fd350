#pragma once

#include <string>
#include <vector>

#include "behaviour/random_scope.h"
#include "metalloid/metalloid.h"

namespace metalloid::test::flow {

/// A kernel "programs" that holds random programs, so that one compile serves
/// them all. An argument picks one, and each has a grid of its own.
class RandomKernel {
 public:
  /// Of every four seeds, two give kernels that cooperate in uniform flow only,
  /// one a kernel whose SIMD operations diverge, and one that has neither.
  RandomKernel(uint64_t seed, size_t program_count);

  size_t size() const { return programs_.size(); }
  std::string source() const;

  /// The kernel with one program as its whole body.
  std::string source_of(size_t index) const;
  std::string launch_text(size_t index) const;

  /// All that a program writes: `out`, then `marks`, then `counter`.
  std::vector<uint32_t> expected(size_t index) const;
  std::vector<uint32_t> launch(const Kernel& kernel, size_t index) const;

 private:
  struct Program {
    std::string helpers;
    Statement body;
    Size3 grid;
    Size3 group_size;
    uint32_t count = 0;
    uint32_t key = 0;
  };

  void choose_features(uint64_t seed);
  void declare_variables();
  void choose_launch(Program& program);
  Program make_program(size_t index);
  Statement whole_body(const Statement& programs) const;
  std::string text(const std::string& helpers, const Statement& programs) const;
  Mask enter_group(const Program& program, Size3 place, Group& group) const;

  Dice dice_;
  Features features_;
  bool has_three_axes_ = false;
  bool has_edges_ = false;
  bool sees_groups_ = false;
  uint64_t guard_ = 0;

  /// Adding it to `id` wraps within the grid.
  uint32_t bias_ = 0;
  std::vector<uint32_t> words_;
  std::vector<uint32_t> turns_;
  Scope scope_;
  std::vector<Program> programs_;
};

}  // namespace metalloid::test::flow
