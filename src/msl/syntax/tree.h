#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "msl/token.h"

namespace metalloid::msl {

enum class Group : uint8_t {
  none,
  parens,
  brackets,
  braces,
  angles,
  attribute
};

struct Node;
using Nodes = std::vector<Node>;
using NodeSpan = std::span<const Node>;

/// A token, or a pair of brackets with what is between them.
struct Node {
  std::string text;
  Nodes children;

  /// Line 0 marks a node that the front end wrote.
  Location location;
  TokenKind kind = TokenKind::other;
  Group group = Group::none;
  bool follows_space = true;

  bool is(std::string_view word) const { return text == word; }
  bool is(Group wanted) const { return group == wanted; }
  bool is_any(std::initializer_list<std::string_view> words) const;
  bool is_identifier() const { return kind == TokenKind::identifier; }

  /// An identifier that is not a keyword of C++ or MSL.
  bool is_name() const;
  bool is_address_space() const;
  bool is_generated() const { return location.line == 0; }
};

/// A fault in the source. Module words it as a CompileError.
struct Fault : std::runtime_error {
  Fault(Location location, const std::string& message, Location other = {})
      : std::runtime_error(message), location(location), other(other) {}

  Location location;

  /// A second place that the message ends by pointing to.
  Location other;
};

/// Throws Fault for a bracket of any kind that is inside too many others.
void check_bracket_depth(size_t depth, Location location);

/// Matches (), [], {} and [[]]. Throws Fault.
Nodes build_tree(std::span<const Token> tokens);

/// Generated code. Each `$` in the pattern stands for the next part. Throws
/// Fault if the parts have grown out of all proportion.
Nodes code(std::string_view pattern,
           std::initializer_list<NodeSpan> parts = {});

Node group_of(Group group, Nodes children);
void append(Nodes& nodes, NodeSpan more);
void append(Nodes& nodes, Nodes&& more);
inline Nodes copy_of(NodeSpan nodes) { return {nodes.begin(), nodes.end()}; }
inline NodeSpan only(const Node& node) { return {&node, 1}; }

/// The node at an index, or an empty one outside the list. `i - 1` is safe at
/// 0.
const Node& at(NodeSpan nodes, size_t index);

/// The first index from `from` on that holds the word, or the list's size.
size_t find_word(NodeSpan nodes, std::string_view word, size_t from = 0);
size_t find_any(NodeSpan nodes, std::initializer_list<std::string_view> words,
                size_t from = 0);
inline bool has_word(NodeSpan nodes, std::string_view word) {
  return find_word(nodes, word) < nodes.size();
}

std::vector<NodeSpan> split_at_commas(NodeSpan nodes);

/// Calls `visit(list, index)` for every node, at any depth.
void for_each_node(NodeSpan nodes,
                   const std::function<void(NodeSpan, size_t)>& visit);

/// Whether the word occurs at any depth.
bool mentions(NodeSpan nodes, std::string_view word);

}  // namespace metalloid::msl
