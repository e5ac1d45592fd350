#include "msl/library_index.h"

#include <set>

#include "base/format.h"

namespace metalloid::msl {
namespace {

constexpr char function_mark = 'f';
constexpr char template_mark = 't';
constexpr char type_template_mark = 'T';

LibraryIndex parse(std::string_view text) {
  LibraryIndex index;
  while (!text.empty()) {
    const std::string_view name = text.substr(1, text.find('\n') - 1);
    if (text.front() == function_mark) {
      index.functions.insert(name);
    } else {
      index.templates[std::string(name)] |= text.front() == type_template_mark;
    }
    text.remove_prefix(name.size() + 2);
  }
  return index;
}

}  // namespace

const LibraryIndex& library_index() {
  // Never destroyed: another thread may still be compiling at exit.
  static const LibraryIndex& index = *new LibraryIndex(
      parse(built_library_index().empty()
                ? std::string_view(*new std::string(scan_library_index()))
                : built_library_index()));
  return index;
}

std::string scan_library_index() {
  const Program& library = standard_library(Target::cpu, Math::safe);
  std::set<std::string> lines;
  for (const Item& item : library.items) {
    const Declaration& declaration = *item.declaration;
    if (declaration.is_template() && !item.is_internal()) {
      lines.insert(formatted(
          "{}{}\n",
          declaration.declares_type() ? type_template_mark : template_mark,
          declaration.name()));
    }
    for (const std::string& name : declaration.names) {
      if (library.has_function(name)) {
        lines.insert(formatted("{}{}\n", function_mark, name));
      }
    }
  }
  std::string text;
  for (const std::string& line : lines) {
    text += line;
  }
  return text;
}

}  // namespace metalloid::msl
