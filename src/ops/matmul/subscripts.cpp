#include "ops/matmul/subscripts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "metalloid/error.h"

namespace metalloid::ops {
namespace {

constexpr std::string_view ellipsis = "...";

[[noreturn]] void refuse_shapes(const Call& call, const Shape& a,
                                const Shape& b, std::string_view rest) {
  throw ArgumentError(
      call.message(fmt::format("a has shape {} and b has shape {}, so {}",
                               to_string(a), to_string(b), rest)));
}

Labels broadcast_labels(size_t count) {
  Labels labels;
  for (auto label = -static_cast<Label>(count); label < 0; ++label) {
    labels.push_back(label);
  }
  return labels;
}

size_t broadcast_count(const Subscripts& subscripts) {
  const auto count = [](const Labels& labels) {
    return std::ranges::count_if(labels, [](Label label) { return label < 0; });
  };
  return static_cast<size_t>(
      std::max(count(subscripts.a), count(subscripts.b)));
}

/// One of the three parts of an einsum's text.
struct WrittenTerm {
  Labels letters;
  std::optional<size_t> ellipsis_at;

  Labels labels(size_t broadcast_axes) const {
    Labels result = letters;
    if (ellipsis_at) {
      const Labels more = broadcast_labels(broadcast_axes);
      result.insert(result.begin() + static_cast<ptrdiff_t>(*ellipsis_at),
                    more.begin(), more.end());
    }
    return result;
  }
};

class Parser {
 public:
  Parser(const Call& call, std::string_view text) : call_(call), text_(text) {}

  [[noreturn]] void refuse(std::string_view rest) const {
    throw ArgumentError(
        call_.message(fmt::format("The subscripts \"{}\" {}", text_, rest)));
  }

  WrittenTerm term(std::string_view text) const {
    WrittenTerm term;
    while (!text.empty()) {
      const char letter = text.front();
      if (text.starts_with(ellipsis) && !term.ellipsis_at) {
        term.ellipsis_at = term.letters.size();
        text.remove_prefix(ellipsis.size());
      } else if ((letter >= 'a' && letter <= 'z') ||
                 (letter >= 'A' && letter <= 'Z')) {
        term.letters.push_back(letter);
        text.remove_prefix(1);
      } else {
        refuse(
            fmt::format("have \"{}\" in a term. Use ASCII letters, and \"...\" "
                        "at most once.",
                        text));
      }
    }
    return term;
  }

  Labels operand(std::string_view name, std::string_view text,
                 const Shape& shape) const {
    const WrittenTerm parsed = term(text);
    const size_t named = parsed.letters.size();
    if (parsed.ellipsis_at ? named > shape.size() : named != shape.size()) {
      refuse(fmt::format(
          "give {} the term \"{}\", but it has shape {}. Give one letter for "
          "each axis.",
          name, text, to_string(shape)));
    }
    return parsed.labels(shape.size() - named);
  }

 private:
  const Call& call_;
  std::string_view text_;
};

}  // namespace

Subscripts einsum_subscripts(const Call& call, std::string_view text,
                             const Shape& a, const Shape& b) {
  const Parser parser(call, text);
  std::string bare(text);
  std::erase(bare, ' ');
  const size_t arrow = bare.find("->");
  const std::string inputs = bare.substr(0, arrow);
  if (std::ranges::count(inputs, ',') != 1) {
    parser.refuse("are not for two operands. Give such as \"ij,jk->ik\".");
  }
  const size_t comma = inputs.find(',');
  Subscripts result = {parser.operand("a", inputs.substr(0, comma), a),
                       parser.operand("b", inputs.substr(comma + 1), b)};
  const auto uses = [&](Label label) {
    return std::ranges::count(result.a, label) +
           std::ranges::count(result.b, label);
  };
  if (arrow == std::string::npos) {
    result.out = broadcast_labels(broadcast_count(result));
    for (Label letter = 'A'; letter <= 'z'; ++letter) {
      if (uses(letter) == 1) {
        result.out.push_back(letter);
      }
    }
    return result;
  }
  result.out =
      parser.term(bare.substr(arrow + 2)).labels(broadcast_count(result));
  for (const Label label : result.out) {
    if (uses(label) == 0 || std::ranges::count(result.out, label) > 1) {
      parser.refuse(
          fmt::format("give the result '{}' {}. Give it letters of the "
                      "operands, once each.",
                      static_cast<char>(label),
                      uses(label) == 0 ? "from nowhere" : "twice"));
    }
  }
  return result;
}

Subscripts matmul_subscripts(const Call& call, const Shape& a, const Shape& b) {
  if (a.empty() || b.empty()) {
    refuse_shapes(call, a, b, "one is a scalar. Give each at least one axis.");
  }
  const uint64_t depth = b.rbegin()[b.size() > 1 ? 1 : 0];
  if (a.back() != depth) {
    refuse_shapes(
        call, a, b,
        fmt::format("a's rows have length {} and b's columns {}. Make "
                    "them equal.",
                    a.back(), depth));
  }
  const bool has_rows = a.size() > 1;
  const bool has_columns = b.size() > 1;
  return einsum_subscripts(
      call,
      fmt::format("...{0}k,...k{1}->...{0}{1}", has_rows ? "m" : "",
                  has_columns ? "n" : ""),
      a, b);
}

Shape result_shape(const Call& call, const Subscripts& subscripts,
                   const Shape& a, const Shape& b) {
  const auto refuse = [&](Label label, uint64_t first, uint64_t second,
                          std::string_view remedy) {
    refuse_shapes(
        call, a, b,
        fmt::format("{} has lengths {} and {}. {}",
                    label < 0 ? "a batch axis"
                              : fmt::format("'{}'", static_cast<char>(label)),
                    first, second, remedy));
  };
  const auto lengths_of = [&](const Labels& labels, const Shape& shape) {
    std::map<Label, uint64_t> lengths;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const uint64_t known =
          lengths.try_emplace(labels[axis], shape[axis]).first->second;
      if (known != shape[axis]) {
        refuse(labels[axis], known, shape[axis],
               "A diagonal needs them equal.");
      }
    }
    return lengths;
  };
  std::map<Label, uint64_t> lengths = lengths_of(subscripts.a, a);
  for (const auto& [label, length] : lengths_of(subscripts.b, b)) {
    uint64_t& known = lengths.try_emplace(label, length).first->second;
    if (known != length && known != 1 && length != 1) {
      refuse(label, known, length, "Make them equal, or one of them 1.");
    }
    known = known == 1 ? length : known;
  }
  Shape shape;
  for (const Label label : subscripts.out) {
    shape.push_back(lengths.at(label));
  }
  return shape;
}

}  // namespace metalloid::ops
