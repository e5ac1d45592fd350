#include "preprocessor/harness.h"

#include <filesystem>
#include <stdexcept>

#include "base/process.h"
#include "metalloid/error.h"
#include "msl/lexer.h"

namespace metalloid::msl {
namespace {

std::string joined(const std::vector<Token>& tokens) {
  std::string text;
  for (const Token& token : tokens) {
    const bool is_pragma = token.kind == TokenKind::pragma;
    text.append(text.empty() ? "" : " ").append(is_pragma ? "<" : "");
    text.append(token.text).append(is_pragma ? ">" : "");
  }
  return text;
}

std::string without_pragmas(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    const size_t first = line.find_first_not_of(' ');
    if (first == std::string_view::npos ||
        !line.substr(first).starts_with("#pragma")) {
      kept.append(line).push_back('\n');
    }
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return kept;
}

}  // namespace

std::string expanded(std::string_view source,
                     const PreprocessOptions& options) {
  return joined(preprocess(source, options).tokens);
}

std::string refusal(std::string_view source, const PreprocessOptions& options) {
  try {
    preprocess(source, options);
  } catch (const CompileError& error) {
    return error.what();
  }
  return "accepted";
}

std::optional<std::string> expanded_by_peer(
    std::string_view source, const std::vector<std::string>& flags) {
  const TemporaryDirectory folder;
  std::vector<std::string> command{find_program("g++").value_or("g++"),
                                   "-E",
                                   "-P",
                                   "-w",
                                   "-undef",
                                   "-nostdinc",
                                   "-std=gnu++20",
                                   put(folder, "in.cpp", source),
                                   "-o",
                                   folder.file("out")};
  command.insert(command.end(), flags.begin(), flags.end());
  const ProcessResult result = run_process(command, std::chrono::minutes(1));
  if (result.ending != ProcessResult::Ending::exited) {
    throw std::runtime_error("g++ did not run");
  }
  if (!result.succeeded()) {
    return std::nullopt;
  }
  return joined(
      tokenize(without_pragmas(read_file(folder.file("out")).value()), {}));
}

std::string repeated(std::string_view text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) {
    result += text;
  }
  return result;
}

std::string put(const TemporaryDirectory& folder, const std::string& name,
                std::string_view text) {
  const std::filesystem::path path = folder.file(name);
  std::filesystem::create_directories(path.parent_path());
  write_file_atomically(path, text);
  return path;
}

}  // namespace metalloid::msl
