#include "cli/npy_layout.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "metalloid/error.h"

namespace metalloid::cli {
namespace {

constexpr uint64_t kMostAxes = 64;
constexpr uint64_t kMostNesting = 32;

class HeaderParser {
 public:
  HeaderParser(std::string text, const std::string& path)
      : text_(std::move(text)), path_(path) {}

  NpyLayout parse() {
    std::set<std::string_view> keys;
    sequence('{', '}', [&] {
      const std::string_view key = string();
      expect(':');
      if (!keys.insert(key).second) {
        fail("its header gives " + std::string(key) + " twice");
      }
      value_of(key);
    });
    if (keys.size() != 3) {
      fail("its header lacks descr, fortran_order or shape");
    }
    layout_.header.item_size_bytes = layout_.item.size_bytes;
    layout_.size_bytes = product(layout_.item.size_bytes, layout_.header.shape);
    return std::move(layout_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    refuse_npy(path_, cause);
  }

  [[noreturn]] void fail_syntax() const {
    fail("its header is malformed at character " + std::to_string(position_));
  }

  void check_limit(uint64_t value, uint64_t limit, const char* what) const {
    if (value > limit) {
      throw ArgumentError("[npy] '" + path_ + "' has " + std::to_string(value) +
                              " or more " + what + ", and the limit is " +
                              std::to_string(limit) + ".",
                          value, limit);
    }
  }

  char peek() {
    position_ =
        std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    return text_[position_];
  }

  bool accept(std::string_view word) {
    peek();
    const bool matches = text_.compare(position_, word.size(), word) == 0;
    position_ += matches ? word.size() : 0;
    return matches;
  }

  void expect(char c) {
    if (!accept({&c, 1})) {
      fail_syntax();
    }
  }

  template <class ReadItem>
  void sequence(char open, char close, const ReadItem& read_item) {
    expect(open);
    while (peek() != close) {
      read_item();
      if (!accept(",")) {
        break;
      }
    }
    expect(close);
  }

  std::string_view string() {
    accept("u");
    const char quote = peek();
    if (quote != '\'' && quote != '"') {
      fail_syntax();
    }
    const size_t start = position_ + 1;
    for (size_t end = start; end < text_.size(); ++end) {
      if (text_[end] == quote) {
        position_ = end + 1;
        return std::string_view(text_).substr(start, end - start);
      }
      end += text_[end] == '\\' ? 1 : 0;
    }
    fail_syntax();
  }

  uint64_t integer() {
    peek();
    uint64_t value = 0;
    const auto [stop, error] = std::from_chars(
        text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc()) {
      fail_syntax();
    }
    position_ = static_cast<size_t>(stop - text_.data());
    accept("L");
    return value;
  }

  Shape shape() {
    Shape lengths;
    sequence('(', ')', [&] {
      lengths.push_back(integer());
      check_limit(lengths.size(), kMostAxes, "axes");
    });
    return lengths;
  }

  uint64_t product(uint64_t first, const Shape& others) const {
    if (std::ranges::find(others, 0) != others.end()) {
      return 0;
    }
    for (const uint64_t factor : others) {
      if (__builtin_mul_overflow(first, factor, &first)) {
        fail("its header claims more than 2^64 bytes");
      }
    }
    return first;
  }

  void value_of(std::string_view key) {
    if (key == "shape") {
      layout_.header.shape = shape();
    } else if (key == "fortran_order") {
      layout_.is_fortran_order = accept("True");
      if (!layout_.is_fortran_order && !accept("False")) {
        fail_syntax();
      }
    } else if (key == "descr") {
      peek();
      const size_t start = position_;
      layout_.item = type(0);
      layout_.header.description = text_.substr(start, position_ - start);
      if (layout_.item.size_bytes == 0) {
        fail("its elements have no size");
      }
    } else {
      fail_syntax();
    }
  }

  NpyField type(uint64_t depth) {
    check_limit(depth, kMostNesting, "levels of records");
    if (peek() != '[') {
      return scalar(depth == 0);
    }
    NpyField record;
    sequence('[', ']', [&] {
      NpyField member = field(depth + 1);
      const uint64_t size = product(member.size_bytes, {member.count});
      if (__builtin_add_overflow(record.size_bytes, size, &record.size_bytes)) {
        fail("its header claims more than 2^64 bytes");
      }
      if (size > 0) {
        record.fields.push_back(std::move(member));
      }
    });
    return record;
  }

  /// (name, type) or (name, type, shape), where a name may be (title, name).
  NpyField field(uint64_t depth) {
    expect('(');
    std::string name;
    if (peek() == '(') {
      sequence('(', ')', [&] { name = string(); });
    } else {
      name = string();
    }
    expect(',');
    NpyField member = type(depth);
    member.name = std::move(name);
    if (accept(",") && peek() != ')') {
      member.is_array = true;
      member.count = peek() == '(' ? product(1, shape()) : integer();
    }
    expect(')');
    return member;
  }

  NpyField scalar(bool is_whole_item) {
    const std::string written(string());
    const bool is_big_endian = written.starts_with('>');
    if (is_big_endian) {
      layout_.is_big_endian = true;
      text_[position_ - 1 - written.size()] = '<';
    }
    const std::string_view code = std::string_view(written).substr(
        written.find_first_of("<>|=") == 0 ? 1 : 0);
    for (const auto& [known, dtype] : kTypeCodes) {
      if (code == known) {
        layout_.header.dtype =
            is_whole_item ? std::optional(dtype) : std::nullopt;
        const uint64_t size = size_bytes(dtype);
        const uint64_t unit = dtype == DType::complex64 ? size / 2 : size;
        return {.size_bytes = size,
                .swap_bytes = is_big_endian ? unit : 0,
                .dtype = dtype};
      }
    }
    if (code.starts_with('V') || code.starts_with('S')) {
      const char* end = code.data() + code.size();
      uint64_t size = 0;
      if (std::from_chars(code.data() + 1, end, size).ptr == end) {
        // Only a scalar that NumPy has no code for is void and big-endian.
        return {.size_bytes = size, .swap_bytes = is_big_endian ? size : 0};
      }
    }
    fail("MSL has no type like '" + written +
         "'. Save booleans, numbers or records of them");
  }

  std::string text_;
  const std::string& path_;
  size_t position_ = 0;
  NpyLayout layout_;
};

}  // namespace

NpyLayout parse_npy_header(std::string text, const std::string& path) {
  return HeaderParser(std::move(text), path).parse();
}

void refuse_npy(const std::string& path, const std::string& cause) {
  throw ArgumentError("[npy] Cannot read '" + path + "': " + cause + ".");
}

}  // namespace metalloid::cli
