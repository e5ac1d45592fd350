#include "msl/syntax/writer.h"

#include <array>

#include "base/format.h"

namespace metalloid::msl {
namespace {

// Up to this many blank lines are shorter than a #line.
constexpr uint32_t max_blank_lines = 6;

constexpr std::array<std::string_view, 6> openers = {"",  "(", "[",
                                                     "{", "<", "[["};
constexpr std::array<std::string_view, 6> closers = {"",  ")", "]",
                                                     "}", ">", "]]"};

bool is_word_character(char c) {
  return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
         c == '_' || c == '$' || c == '"' || c == '\'' ||
         static_cast<unsigned char>(c) > 127;
}

bool could_merge(char left, char right) {
  constexpr std::string_view operators = "+-*/%<>=!&|^:.";
  return (is_word_character(left) && is_word_character(right)) ||
         (operators.find(left) != std::string_view::npos &&
          operators.find(right) != std::string_view::npos);
}

std::string as_literal(std::string_view file) {
  std::string text = "\"";
  for (const char c : file) {
    if (c == '"' || c == '\\') {
      text += '\\';
    }
    text += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return text + '"';
}

class Writer {
 public:
  /// With no files, everything goes on one line.
  explicit Writer(std::span<const std::string> files) : files_(files) {}

  std::string finish(NodeSpan nodes) {
    write(nodes);
    return std::move(text_);
  }

 private:
  void write(NodeSpan nodes) {
    for (const Node& node : nodes) {
      move_to(node.location);
      const auto group = static_cast<size_t>(node.group);
      if (node.kind == TokenKind::pragma) {
        write_pragma(node);
      } else if (node.is(Group::none)) {
        put(node.text, node.follows_space);
      } else {
        put(openers[group], node.follows_space);
        write(node.children);
        put(closers[group], node.is(Group::braces));
      }
    }
  }

  void write_pragma(const Node& node) {
    text_ += formatted("\n#pragma {}\n", node.text);
    if (!files_.empty() && place_.line != 0) {
      write_line_directive();
    }
  }

  void write_line_directive() {
    text_ += formatted("\n#line {} {}\n", place_.line,
                       as_literal(files_[place_.file]));
  }

  void move_to(Location location) {
    if (files_.empty() || location.line == 0) {
      return;
    }
    const Location before = place_;
    place_ = location;
    if (before.line == 0 || location.file != before.file ||
        location.line - before.line > max_blank_lines) {
      write_line_directive();
    } else {
      text_.append(location.line - before.line, '\n');
    }
  }

  void put(std::string_view word, bool follows_space) {
    if (!text_.empty() && text_.back() != '\n' && !word.empty() &&
        (follows_space || could_merge(text_.back(), word[0]))) {
      text_ += ' ';
    }
    text_ += word;
  }

  std::span<const std::string> files_;
  std::string text_;
  Location place_;
};

}  // namespace

std::string write_source(NodeSpan nodes, std::span<const std::string> files) {
  return Writer(files).finish(nodes) + '\n';
}

std::string to_text(NodeSpan nodes) { return Writer({}).finish(nodes); }

std::string canonical_text(NodeSpan nodes) {
  std::string text;
  for (const Node& node : nodes) {
    const auto group = static_cast<size_t>(node.group);
    text.append(node.text).append(openers[group]);
    text.append(canonical_text(node.children)).append(closers[group]) += ' ';
  }
  return text;
}

}  // namespace metalloid::msl
