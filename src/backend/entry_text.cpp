#include "backend/entry_text.h"

#include "base/embedded.h"
#include "base/format.h"

namespace metalloid::backend {

std::string prelude_text(std::initializer_list<std::string_view> paths) {
  constexpr std::string_view guard = "#pragma once";
  std::string text;
  for (const std::string_view path : paths) {
    std::string file(find_embedded(prelude_files(), path).value_or(""));
    if (const size_t start = file.find(guard); start != std::string::npos) {
      file.erase(start, guard.size());
    }
    text += formatted("\n#line 1 \"<metalloid>/{}\"\n{}", path, file);
  }
  return text;
}

std::string kernel_call(const msl::Entry& entry) {
  std::string text = "__msl::__entry()(";
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    const msl::EntryParameter& parameter = entry.parameters[index];
    text += index == 0 ? "\n      " : ",\n      ";
    text += parameter.built_in
                ? formatted("__rt::built_in<{}>(place.{}())", index,
                            msl::name_of(*parameter.built_in))
                : formatted("__rt::Parameter<{0}>::from(p{0})", index);
  }
  return text + ");\n";
}

}  // namespace metalloid::backend
