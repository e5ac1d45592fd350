#include "cli/source_arguments.h"

#include "cli/option_values.h"
#include "metalloid/error.h"

namespace metalloid::cli {

void SourceArguments::add_options(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"file", "FILE.metal", "The Metal source", &file_, true},
       {"-I", "DIR", "Look for #include files here too", &include_dirs_},
       {"-D", "NAME[=VALUE]", "Define a macro; as 1 if no value is given",
        &defines_}});
}

void SourceArguments::add_kernel_options(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--kernel", "NAME", "The kernel, if the file has several", &kernel_},
       {"--constant", "NAME=VALUE", "Set a function constant, by name or index",
        &constants_},
       {"--math", "safe|relaxed|fast", "Floating-point rules (default: safe)",
        &math_},
       {"--unchecked", "", "Leave out the guards on arrays' bounds",
        &unchecked_}});
}

Source SourceArguments::load() const {
  CompileOptions options{.include_dirs = include_dirs_,
                         .unchecked = unchecked_};
  for (const std::string& text : defines_) {
    const bool has_value = text.find('=') != std::string::npos;
    const auto [name, value] =
        OptionValue("-D", has_value ? text : text + "=1").assignment();
    options.defines[name] = value.text();
  }
  for (const std::string& text : constants_) {
    const auto [name, value] = OptionValue("--constant", text).assignment();
    options.constants[name] = value.numbers();
  }
  options.math = static_cast<Math>(OptionValue("--math", math_.value_or("safe"))
                                       .choice({"safe", "relaxed", "fast"}));
  return Source::from_file(*file_, std::move(options));
}

std::string SourceArguments::kernel_name(const Source& source) const {
  if (kernel_) {
    return *kernel_;
  }
  const std::vector<std::string>& names = source.names();
  if (names.size() == 1) {
    return names[0];
  }
  if (names.empty()) {
    throw ArgumentError("[--kernel] '" + *file_ + "' has no kernel.");
  }
  throw ArgumentError(
      "[--kernel] '" + *file_ + "' has " + std::to_string(names.size()) +
      " kernels, such as '" + names[0] + "' and '" + names[1] +
      "'. Choose one with --kernel; `metalloid list` shows all.");
}

}  // namespace metalloid::cli
