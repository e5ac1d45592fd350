#include "backend/cuda/ptx.h"

#include <algorithm>

#include "base/format.h"

namespace metalloid::backend::cuda {
namespace {

constexpr std::string_view blanks = " \t\n";

/// From the first of `marks` on, or nothing.
std::string_view from_any(std::string_view text, std::string_view marks) {
  return text.substr(std::min(text.find_first_of(marks), text.size()));
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(blanks));
}

std::string_view without_guard(std::string_view text) {
  if (text.starts_with('@')) {
    text = from_any(text, blanks);
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  }
  return text;
}

std::string without_comments(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const size_t start = std::min(text.find("//"), text.size());
    kept += text.substr(0, start);
    text = from_any(text.substr(start), "\n");
  }
  return kept;
}

size_t length_of_lead(std::string_view text) {
  size_t end = 0;
  while (true) {
    end = std::min(text.find_first_not_of(" \t\n{}", end), text.size());
    const std::string_view word = first_word(text.substr(end));
    if (!word.ends_with(':')) {
      return end;
    }
    end += word.size();
  }
}

}  // namespace

std::string_view PtxStatement::opcode() const {
  return text.starts_with('@') ? std::string_view() : first_word(text);
}

std::vector<std::vector<std::string>> PtxStatement::operands() const {
  std::vector<std::vector<std::string>> operands(1);
  bool is_in_name = false;
  int depth = 0;
  for (const char letter : from_any(without_guard(text), blanks)) {
    const bool is_mark =
        std::string_view(" \t\n{}[](),|+!").find(letter) != std::string::npos;
    if (!is_mark && !is_in_name) {
      operands.back().emplace_back();
    }
    if (!is_mark) {
      operands.back().back() += letter;
    } else if (letter == '{' || letter == '(') {
      ++depth;
    } else if (letter == '}' || letter == ')') {
      --depth;
    } else if (letter == ',' && depth == 0) {
      operands.emplace_back();
    }
    is_in_name = !is_mark;
  }
  return operands;
}

bool PtxStatement::breaks_block() const {
  const std::string_view word = first_word(without_guard(text));
  const std::string_view name = word.substr(0, word.find('.'));
  return lead.find(':') != std::string::npos || name == "bra" ||
         name == "brx" || name == "call" || name == "ret" || name == "exit" ||
         name == "trap";
}

std::vector<PtxStatement> read_ptx(std::string_view ptx) {
  ptx.remove_prefix(std::min(ptx.find(".address_size"), ptx.size()));
  const std::string body = without_comments(from_any(ptx, "\n"));
  std::vector<PtxStatement> statements;
  for (size_t start = 0; start < body.size();) {
    const size_t end = std::min(body.find(';', start), body.size());
    const auto text = std::string_view(body).substr(start, end - start);
    const size_t lead = length_of_lead(text);
    statements.push_back(
        {std::string(text.substr(0, lead)), std::string(text.substr(lead))});
    start = end + 1;
  }
  return statements;
}

std::string write_ptx(const std::vector<PtxStatement>& statements) {
  std::string ptx;
  for (const PtxStatement& statement : statements) {
    ptx += statement.lead;
    if (!statement.text.empty()) {
      ptx += statement.text;
      ptx += ';';
    }
  }
  return ptx;
}

std::string ptx_as_cuda(const std::vector<PtxStatement>& statements) {
  // An asm outside a function is dropped. So this one ends the function that
  // it is in, and opens another for the compiler to end.
  return formatted(
      "__global__ void metalloid_before() {{ asm volatile(R\"ptx(ret; }}\n"
      "{}\n.func metalloid_after() {{)ptx\"); }}\n",
      write_ptx(statements));
}

}  // namespace metalloid::backend::cuda
