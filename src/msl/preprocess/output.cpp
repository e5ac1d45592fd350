#include "msl/preprocess/output.h"

#include <algorithm>

#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::msl::pp {
namespace {

bool stands_alone(const Token& token) {
  return token.kind == TokenKind::punctuator &&
         std::string_view("()[]{},;?~").find(token.text[0]) !=
             std::string_view::npos;
}

}  // namespace

bool would_merge(const Token& left, const Token& right) {
  const bool were_adjacent =
      left.text.data() + left.text.size() == right.text.data();
  if (were_adjacent || stands_alone(left) || stands_alone(right)) {
    return false;
  }
  return left.kind == TokenKind::number || right.kind == TokenKind::number ||
         (left.kind == TokenKind::punctuator) ==
             (right.kind == TokenKind::punctuator);
}

void Output::append(Token token) {
  if (token.kind == TokenKind::other) {
    fail_stray(token);
  }
  count_tokens(1, token.location);
  kept_bytes_ += token.text.size();
  check(kept_bytes_, kKeptBytes, token.location);
  if (!token.follows_space && !stream_.tokens.empty()) {
    token.follows_space = would_merge(stream_.tokens.back(), token);
  }
  stream_.tokens.push_back(token);
}

void Output::count_tokens(size_t count, Location location) {
  kept_tokens_ += count;
  check(kept_tokens_, kKeptTokens, location);
}

uint32_t Output::add_file(std::string name) {
  stream_.files.push_back(std::move(name));
  return static_cast<uint32_t>(stream_.files.size() - 1);
}

const std::string& Output::file_name(uint32_t file) const {
  return stream_.files[file];
}

std::string_view Output::keep_source(std::string text) {
  return stream_.storage.emplace_back(std::move(text));
}

std::string_view Output::keep_made(std::string_view text, Location location) {
  constexpr size_t kBlockBytes = 16384;
  const size_t size = text.size() + 1;
  made_bytes_ += size;
  check(made_bytes_, kMadeBytes, location);
  if (made_block_ == nullptr ||
      made_block_->size() + size > made_block_->capacity()) {
    made_block_ = &stream_.storage.emplace_back();
    made_block_->reserve(std::max(kBlockBytes, size));
  }
  const size_t start = made_block_->size();
  // The space keeps would_merge() from taking two pieces for neighbours.
  made_block_->append(text).push_back(' ');
  return std::string_view(*made_block_).substr(start, text.size());
}

std::string Output::place(Location location) const {
  return formatted("{}:{}", file_name(location.file), location.line);
}

void Output::warn(Location location, std::string_view message) {
  constexpr size_t kMostWarnings = 100;
  if (stream_.warnings.size() < kMostWarnings) {
    stream_.warnings.push_back(
        formatted("{}: warning: {}", place(location), message));
  }
}

void Output::fail(Location location, std::string_view message) const {
  throw CompileError(formatted("{}: error: {}", place(location), message));
}

void Output::fail_limit(uint64_t value, const Limit& limit,
                        Location location) const {
  throw CompileError(
      formatted("{}: error: {} reached {}, and the limit is {}. {}",
                place(location), limit.what, value, limit.most, limit.remedy),
      value, limit.most);
}

void Output::fail_stray(const Token& token) const {
  if (token.text.starts_with("/*")) {
    fail(token.location, "this comment has no closing */");
  }
  const size_t quote = token.text.find_first_of("\"'");
  if (quote != std::string_view::npos) {
    fail(token.location,
         formatted("this literal has no closing {}", token.text[quote]));
  }
  const auto byte = static_cast<unsigned char>(token.text[0]);
  fail(token.location, byte > ' ' && byte <= '~'
                           ? formatted("stray '{}' in the source", token.text)
                           : formatted("stray byte {:#04x} in the source",
                                       static_cast<unsigned>(byte)));
}

}  // namespace metalloid::msl::pp
