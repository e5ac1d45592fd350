#include "msl/syntax/tree.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "base/format.h"
#include "msl/lexer.h"

namespace metalloid::msl {
namespace {

// Clang's limit, and so Metal's.
constexpr size_t max_bracket_depth = 256;

// Lowering wraps code that it has wrapped, and repeats the arms of `?:`.
constexpr size_t max_wrapped_nodes = 1 << 20;
constexpr size_t max_wrapped_depth = 1024;

constexpr std::string_view openers = "([{";
constexpr std::string_view closers = ")]}";

size_t bracket_index(const Token& token, std::string_view brackets) {
  return token.kind == TokenKind::punctuator ? brackets.find(token.text[0])
                                             : std::string_view::npos;
}

Node closed(Node group) {
  if (group.is(Group::brackets) && group.children.size() == 1 &&
      group.children[0].is(Group::brackets)) {
    Nodes inner = std::move(group.children[0].children);
    group.children = std::move(inner);
    group.group = Group::attribute;
  }
  return group;
}

/// Counts the parts of generated code against the limits.
class Extent {
 public:
  void add(NodeSpan nodes, size_t depth) {
    count_ += nodes.size();
    if (count_ > max_wrapped_nodes || depth > max_wrapped_depth) {
      throw Fault{
          location_,
          formatted("the translation of this code has more than {} tokens or "
                    "{} levels. Split it into several statements or functions",
                    max_wrapped_nodes, max_wrapped_depth)};
    }
    for (const Node& node : nodes) {
      location_ = node.is_generated() ? location_ : node.location;
      if (!node.children.empty()) {
        add(node.children, depth + 1);
      }
    }
  }

 private:
  size_t count_ = 0;
  Location location_;
};

void substitute(Nodes& nodes, const NodeSpan*& next_part) {
  std::vector<NodeSpan> parts;
  size_t size = nodes.size();
  for (Node& node : nodes) {
    if (node.is("$")) {
      size += parts.emplace_back(*next_part++).size();
    } else {
      substitute(node.children, next_part);
    }
  }
  if (parts.empty()) {
    return;
  }
  Nodes result;
  result.reserve(size);
  auto part = parts.begin();
  for (Node& node : nodes) {
    if (node.is("$")) {
      append(result, *part++);
    } else {
      result.push_back(std::move(node));
    }
  }
  nodes = std::move(result);
}

}  // namespace

bool Node::is_any(std::initializer_list<std::string_view> words) const {
  return std::find(words.begin(), words.end(), text) != words.end();
}

bool Node::is_name() const {
  static const std::unordered_set<std::string_view> keywords = {
      "__attribute__",
      "__extension__",
      "__restrict",
      "__restrict__",
      "alignas",
      "alignof",
      "and",
      "asm",
      "auto",
      "bool",
      "break",
      "case",
      "char",
      "class",
      "const",
      "const_cast",
      "constant",
      "constexpr",
      "continue",
      "decltype",
      "default",
      "delete",
      "device",
      "do",
      "double",
      "else",
      "enum",
      "explicit",
      "extern",
      "false",
      "float",
      "for",
      "friend",
      "if",
      "inline",
      "int",
      "kernel",
      "long",
      "mutable",
      "namespace",
      "noexcept",
      "not",
      "nullptr",
      "operator",
      "or",
      "private",
      "protected",
      "public",
      "reinterpret_cast",
      "return",
      "short",
      "signed",
      "sizeof",
      "static",
      "static_assert",
      "static_cast",
      "struct",
      "switch",
      "template",
      "this",
      "thread",
      "threadgroup",
      "true",
      "typedef",
      "typename",
      "union",
      "unsigned",
      "using",
      "void",
      "volatile",
      "while"};
  return is_identifier() && !keywords.contains(text);
}

bool Node::is_address_space() const {
  return is_any({"device", "constant", "thread", "threadgroup"});
}

void check_bracket_depth(size_t depth, Location location) {
  if (depth > max_bracket_depth) {
    throw Fault{location,
                formatted("brackets are nested more than {} deep. Move the "
                          "inner part into a variable or a function",
                          max_bracket_depth)};
  }
}

Nodes build_tree(std::span<const Token> tokens) {
  Nodes open(1);
  for (const Token& token : tokens) {
    const size_t opener = bracket_index(token, openers);
    const size_t closer = bracket_index(token, closers);
    if (opener != std::string_view::npos) {
      check_bracket_depth(open.size(), token.location);
      open.push_back({.location = token.location,
                      .group = static_cast<Group>(opener + 1),
                      .follows_space = token.follows_space});
    } else if (closer != std::string_view::npos) {
      if (!open.back().is(static_cast<Group>(closer + 1))) {
        throw Fault{token.location,
                    formatted("this '{}' has no '{}' to match it", token.text,
                              openers[closer])};
      }
      Node group = closed(std::move(open.back()));
      open.pop_back();
      open.back().children.push_back(std::move(group));
    } else if (token.text == "$" && token.location.line != 0) {
      throw Fault{token.location, "'$' alone cannot be a name. Rename it"};
    } else {
      open.back().children.push_back({.text = std::string(token.text),
                                      .location = token.location,
                                      .kind = token.kind,
                                      .follows_space = token.follows_space});
    }
  }
  if (open.size() > 1) {
    throw Fault{open.back().location,
                formatted("this '{}' is never closed",
                          openers[static_cast<size_t>(open.back().group) - 1])};
  }
  return std::move(open[0].children);
}

Nodes code(std::string_view pattern, std::initializer_list<NodeSpan> parts) {
  Extent extent;
  for (const NodeSpan part : parts) {
    extent.add(part, 0);
  }
  Nodes nodes = build_tree(tokenize(pattern, Location{}));
  if (!nodes.empty()) {
    nodes[0].follows_space = true;
  }
  const NodeSpan* next_part = parts.begin();
  substitute(nodes, next_part);
  return nodes;
}

Node group_of(Group group, Nodes children) {
  return {.children = std::move(children), .group = group};
}

void append(Nodes& nodes, NodeSpan more) {
  nodes.insert(nodes.end(), more.begin(), more.end());
}

void append(Nodes& nodes, Nodes&& more) {
  if (nodes.capacity() == 0) {
    nodes = std::move(more);
  } else {
    nodes.insert(nodes.end(), std::make_move_iterator(more.begin()),
                 std::make_move_iterator(more.end()));
  }
}

const Node& at(NodeSpan nodes, size_t index) {
  static const Node nothing;
  return index < nodes.size() ? nodes[index] : nothing;
}

size_t find_word(NodeSpan nodes, std::string_view word, size_t from) {
  while (from < nodes.size() && !nodes[from].is(word)) {
    ++from;
  }
  return std::min(from, nodes.size());
}

size_t find_any(NodeSpan nodes, std::initializer_list<std::string_view> words,
                size_t from) {
  while (from < nodes.size() && !nodes[from].is_any(words)) {
    ++from;
  }
  return std::min(from, nodes.size());
}

std::vector<NodeSpan> split_at_commas(NodeSpan nodes) {
  std::vector<NodeSpan> parts;
  for (size_t start = 0; start < nodes.size();) {
    const size_t end = find_word(nodes, ",", start);
    parts.push_back(nodes.subspan(start, end - start));
    start = end + 1;
  }
  return parts;
}

void for_each_node(NodeSpan nodes,
                   const std::function<void(NodeSpan, size_t)>& visit) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    visit(nodes, i);
    if (!nodes[i].children.empty()) {
      for_each_node(nodes[i].children, visit);
    }
  }
}

bool mentions(NodeSpan nodes, std::string_view word) {
  return std::ranges::any_of(nodes, [&](const Node& node) {
    return node.is(word) || mentions(node.children, word);
  });
}

}  // namespace metalloid::msl
