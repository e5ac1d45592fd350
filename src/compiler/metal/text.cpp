#include "compiler/metal/text.h"

#include <llvm/Support/JSON.h>

#include "base/format.h"
#include "compiler/frontend/reflection.h"
#include "compiler/metal/new_entry.h"
#include "compiler/metal/selection.h"

namespace metalloid::compiler::metal {
namespace {

using Form = msl::MetalRequest::Form;

constexpr llvm::StringLiteral byte_order_mark = "\xef\xbb\xbf";

/// The user's text with the defines before it. Nothing if it includes a file,
/// since Metal is given a string and no folders, or if Metal could read it
/// otherwise than we do.
std::optional<std::string> own_text(const msl::SourceInput& input) {
  if (llvm::any_of(input.lookups.value(), [](const msl::PathLookup& lookup) {
        return lookup.kind == msl::PathLookup::Kind::file;
      })) {
    return std::nullopt;
  }
  std::string text;
  for (const auto& [name, value] : input.defines) {
    if (value.find_first_of("\n\r\\") != std::string::npos ||
        value.find("??") != std::string::npos) {
      return std::nullopt;
    }
    // Apple's compiler is set to that version, and defines it.
    if (name != "__METAL_VERSION__") {
      text += formatted("#define {} {}\n", name, value);
    }
  }
  const std::string decoded = decoded_source(input.text);
  llvm::StringRef source = decoded;
  source.consume_front(byte_order_mark);
  text += (text.empty() ? "" : "#line 1\n") + source.str();
  const llvm::StringRef view = text;
  if (!llvm::json::isUTF8(view) || view.contains('\0') ||
      view.contains(byte_order_mark)) {
    return std::nullopt;
  }
  return text;
}

std::string preprocessed_text(const msl::SourceInput& input,
                              const Constants& constants) {
  Unit unit(input, constants, Instance::Purpose::compile);
  Writer writer(unit, pragmas_of(input));
  writer.write_pragmas_before(0);
  writer.write(TokenRange{0, unit.tokens().size()});
  return writer.finish();
}

/// Each body that the front end left out is left out here too.
void write_declaration(Writer& writer, const ParsedKernel& kernel,
                       TokenRange range) {
  for (const Excision& excision : kernel.excisions) {
    if (range.contains(excision.range.begin)) {
      writer.write(TokenRange{range.begin, excision.range.begin});
      writer.write("{ __builtin_trap(); }");
      range.begin = excision.range.end;
    }
  }
  writer.write(range);
}

/// What stands between declarations: namespaces' braces, and pragmas.
void write_gap(Writer& writer, TokenRange gap) {
  for (size_t at = gap.begin; at < gap.end; ++at) {
    writer.write_pragmas_before(at);
    writer.write(TokenRange{at, at + 1});
  }
  writer.write_pragmas_before(gap.end);
}

std::string selected_text(const msl::SourceInput& input,
                          const std::string& name, const Constants& constants,
                          const msl::MetalRequest& request) {
  ParsedKernel kernel = parse_kernel(input, name, constants);
  const msl::Entry entry = reflect(kernel, reach_of(kernel), name);
  const Tokens& tokens = kernel.unit->tokens();
  const bool is_replaced = request.form == Form::rewritten;
  const std::vector<bool> is_kept = declarations_for(kernel, name, is_replaced);
  const size_t definition =
      declaration_at(*kernel.unit, definition_of(kernel).getLocation());

  Writer writer(*kernel.unit, pragmas_of(input));
  size_t next = 0;
  for (auto [index, range] : llvm::enumerate(tokens.declarations())) {
    write_gap(writer, {next, range.begin});
    next = range.end;
    if (is_replaced && index == definition) {
      write_new_entry(writer, kernel, entry, request);
    } else if (is_kept[index]) {
      write_declaration(writer, kernel, range);
    }
  }
  write_gap(writer, {next, tokens.size()});
  if (is_replaced) {
    instantiate_new_entry(writer, kernel);
  }
  return writer.finish();
}

}  // namespace

std::string text_for(const msl::SourceInput& input, const std::string& name,
                     const Constants& constants,
                     const msl::MetalRequest& request) {
  if (request.form != Form::whole) {
    return selected_text(input, name, constants, request);
  }
  std::optional<std::string> text = own_text(input);
  return text ? std::move(*text) : preprocessed_text(input, constants);
}

}  // namespace metalloid::compiler::metal
