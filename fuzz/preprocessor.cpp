// Any bytes are refused or give tokens, and the same when saved on Windows.
#include "msl/preprocessor.h"

#include "base/hash.h"
#include "fuzz/harness.h"
#include "fuzz/sandbox.h"
#include "metalloid/error.h"

namespace metalloid::fuzz {
namespace {

msl::PreprocessOptions options;

std::string outcome_of(std::string_view source) {
  try {
    const msl::TokenStream stream = msl::preprocess(source, options);
    Hasher hasher;
    for (const msl::Token& token : stream.tokens) {
      require(token.location.file < stream.files.size(), "a token has a file");
      hasher.add(token.text).add(token.location.line);
    }
    return hasher.hex();
  } catch (const CompileError& error) {
    return error.what();
  }
}

bool is_saved_plainly(std::string_view bytes) {
  constexpr std::string_view others("\0\r\xef\xfe\xff", 5);
  return bytes.find_first_of(others) == std::string_view::npos;
}

std::string saved_on_windows(std::string_view text) {
  std::string bytes = "\xef\xbb\xbf";
  for (const char c : text) {
    bytes.append(c == '\n' ? "\r" : "") += c;
  }
  return bytes;
}

}  // namespace

void set_up() {
  options = {.file_name = make_sandbox(),
             .include_dirs = {"sandbox/d"},
             .built_in = [](std::string_view name) {
               return name == "x/y.h"
                          ? std::optional<std::string_view>("#include \"a.h\"")
                          : std::nullopt;
             }};
}

void try_input(std::string_view bytes) {
  // A first line of "-DNAME=VALUE" is a define.
  options.defines.clear();
  const std::string_view first_line = bytes.substr(0, bytes.find('\n'));
  if (const size_t sign = first_line.find('=');
      first_line.starts_with("-D") && sign != std::string_view::npos) {
    options.defines.emplace(first_line.substr(2, sign - 2),
                            first_line.substr(sign + 1));
    bytes.remove_prefix(first_line.size());
  }
  const Confinement confinement;
  const std::string outcome = outcome_of(bytes);
  require(!is_saved_plainly(bytes) ||
              outcome == outcome_of(saved_on_windows(bytes)),
          "a byte-order mark and CRLF change nothing");
}

}  // namespace metalloid::fuzz
