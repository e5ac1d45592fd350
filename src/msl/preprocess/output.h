#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "msl/preprocessor.h"

namespace metalloid::msl::pp {

/// A bound on the preprocessor's work, far above what real kernels need.
struct Limit {
  uint64_t most;
  std::string_view what;
  std::string_view remedy;
};

inline constexpr std::string_view kCheckMacros =
    "Look for macros that multiply each other's text.";

inline constexpr Limit kSourceBytes{
    max_source_bytes, "the size in bytes of the source with its includes",
    "Split it into several libraries."};
inline constexpr Limit kIncludeDepth{
    200, "the depth of #include",
    "If files include each other, give them `#pragma once`."};
inline constexpr Limit kIncludeCount{
    50'000, "the number of searches for included files",
    "Give files that are included many times `#pragma once`."};
inline constexpr Limit kNesting{256, "the depth of nesting",
                                "Write it with fewer levels."};
inline constexpr Limit kKeptTokens{
    1 << 23, "the number of tokens after preprocessing", kCheckMacros};
inline constexpr Limit kKeptBytes{
    128 << 20, "the size in bytes of the preprocessed text", kCheckMacros};
inline constexpr Limit kDirectiveTokens{
    1 << 20, "the number of tokens in one directive", "Split it."};
inline constexpr Limit kStepsPerUse{
    1 << 22, "the number of tokens handled to expand one macro", kCheckMacros};
inline constexpr Limit kSteps{
    1 << 24, "the number of tokens handled to expand all macros", kCheckMacros};
inline constexpr Limit kMadeBytes{
    32 << 20, "the size in bytes of the text that macros made", kCheckMacros};

/// Builds the token stream: owns its text, and words errors about places in it.
class Output {
 public:
  /// Throws if the token is a stray character.
  void append(Token token);

  /// Counts the tokens of directives against the limit on the stream.
  void count_tokens(size_t count, Location location);

  uint32_t add_file(std::string name);
  const std::string& file_name(uint32_t file) const;

  /// Both give text that lives as long as the stream.
  std::string_view keep_source(std::string text);
  std::string_view keep_made(std::string_view text, Location location);

  void warn(Location location, std::string_view message);
  [[noreturn]] void fail(Location location, std::string_view message) const;

  void check(uint64_t value, const Limit& limit, Location location) const {
    if (value > limit.most) {
      fail_limit(value, limit, location);
    }
  }

  TokenStream take() { return std::move(stream_); }

 private:
  [[noreturn]] void fail_limit(uint64_t value, const Limit& limit,
                               Location location) const;
  [[noreturn]] void fail_stray(const Token& token) const;
  std::string place(Location location) const;

  TokenStream stream_;
  std::string* made_block_ = nullptr;
  uint64_t made_bytes_ = 0;
  uint64_t kept_bytes_ = 0;
  uint64_t kept_tokens_ = 0;
};

/// Whether writing the two without a space could give different tokens.
bool would_merge(const Token& left, const Token& right);

}  // namespace metalloid::msl::pp
