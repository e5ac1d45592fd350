#include "msl/syntax/statements.h"

#include <algorithm>

#include "msl/syntax/nesting.h"

namespace metalloid::msl {
namespace {

using Kind = Statement::Kind;

class StatementParser {
 public:
  explicit StatementParser(NodeSpan nodes) : nodes_(nodes) {}

  Statement whole_block() {
    Statement block{Kind::block};
    while (next_ < nodes_.size()) {
      block.children.push_back(statement());
    }
    return block;
  }

 private:
  const Node& peek(size_t ahead = 0) const { return at(nodes_, next_ + ahead); }

  Nodes take(size_t count) {
    count = std::min(count, nodes_.size() - next_);
    next_ += count;
    return copy_of(nodes_.subspan(next_ - count, count));
  }

  Nodes take_through(std::string_view word) {
    return take(find_word(nodes_, word, next_) + 1 - next_);
  }

  bool is_at_loop_attribute() const {
    return peek().is("__attribute__") &&
           (peek(2).is_any({"for", "while", "do"}) ||
            mentions(peek(1).children, "opencl_unroll_hint"));
  }

  /// Through the `:` that belongs to no `?`.
  Nodes take_label() {
    size_t length = 0;
    for (int open = 1; open > 0 && next_ + length < nodes_.size(); ++length) {
      open += static_cast<int>(peek(length).is("?")) -
              static_cast<int>(peek(length).is(":"));
    }
    return take(length);
  }

  Statement body() {
    const NestingLevel level(peek().location);
    Statement block{Kind::block};
    do {
      block.children.push_back(statement());
    } while (block.children.back().kind == Kind::label);
    const bool is_braced =
        block.children.size() == 1 && block.children[0].kind == Kind::block;
    return is_braced ? std::move(block.children[0]) : std::move(block);
  }

  Statement loop(Nodes pragmas) {
    const bool is_do = peek().is("do");
    Statement result{Kind::loop, std::move(pragmas)};
    append(result.head, take(is_do ? 1 : 2));
    result.children.push_back(body());
    if (is_do) {
      result.tail = take_through(";");
    }
    return result;
  }

  Statement statement() {
    const NestingLevel level(peek().location);
    Nodes pragmas;
    for (; peek().kind == TokenKind::pragma || peek().is(Group::attribute) ||
           is_at_loop_attribute();
         next_ += peek().is("__attribute__") ? 2 : 1) {
      if (peek().kind == TokenKind::pragma) {
        pragmas.push_back(peek());
      }
    }
    if (peek().is(Group::braces)) {
      return StatementParser(nodes_[next_++].children).whole_block();
    }
    if (peek().is_any({"for", "while", "do"})) {
      return loop(std::move(pragmas));
    }
    if (peek().is_any({"case", "default"})) {
      return {Kind::label, take_label()};
    }
    if (!peek().is_any({"if", "switch"})) {
      return {Kind::simple, take_through(";")};
    }
    Statement result{peek().is("if") ? Kind::branch : Kind::selection};
    result.head = take(peek(1).is("constexpr") ? 3 : 2);
    result.children.push_back(body());
    if (result.kind == Kind::branch && peek().is("else")) {
      ++next_;
      result.children.push_back(body());
    }
    return result;
  }

  NodeSpan nodes_;
  size_t next_ = 0;
};

}  // namespace

Statement parse_block(NodeSpan nodes) {
  return StatementParser(nodes).whole_block();
}

Nodes flatten(Statement statement) {
  Nodes nodes = std::move(statement.head);
  for (Statement& child : statement.children) {
    if (statement.kind == Kind::branch && &child != statement.children.data()) {
      append(nodes, code("else"));
    }
    append(nodes, flatten(std::move(child)));
  }
  append(nodes, statement.tail);
  if (statement.kind != Kind::block) {
    return nodes;
  }
  Nodes block;
  block.push_back(group_of(Group::braces, std::move(nodes)));
  return block;
}

}  // namespace metalloid::msl
