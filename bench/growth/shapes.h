#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace metalloid::bench {

/// One way for a source to grow. It has a kernel `k`, which reaches the name
/// `last`, and `{0}` in each repeated piece stands for the piece's number and
/// `{1}` for the next.
struct SourceShape {
  struct Piece {
    std::string_view once;
    std::string_view repeated;
  };

  std::string_view name;

  /// The repeats that make it as large as a long file of that kind.
  int usual_count;
  std::vector<Piece> pieces;

  /// C++ has each of its calls weigh each of its overloads, so its time is
  /// shown and has no target.
  bool is_quadratic = false;

  std::string text(int count) const;
};

std::vector<SourceShape> source_shapes();

}  // namespace metalloid::bench
