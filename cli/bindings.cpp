#include "cli/bindings.h"

#include <algorithm>
#include <array>

#include "cli/exit_status.h"
#include "cli/option_values.h"
#include "metalloid/detail/writes.h"

namespace metalloid::cli {
namespace {

using Role = Binding::Role;

std::string option_for(Role role) {
  constexpr std::array kOptions{"--in", "--inout", "--out", "--set"};
  return kOptions.at(static_cast<size_t>(role));
}

Binding parse_binding(Role role, const std::string& text) {
  const OptionValue whole(option_for(role), text);
  const auto [name, value] = whole.assignment();
  if (role == Role::set) {
    return {.role = role, .name = name, .numbers = value.numbers()};
  }
  Binding binding{.role = role, .name = name, .path = value.text()};
  const size_t colon = binding.path.rfind(':');
  if (role == Role::out && colon != std::string::npos) {
    binding.shape = value.part(binding.path.substr(colon + 1)).counts();
    binding.path.resize(colon);
  }
  if (binding.path.empty()) {
    whole.fail("of the form NAME=FILE");
  }
  return binding;
}

bool names(const Binding& binding, const Parameter& parameter) {
  return binding.name == parameter.name ||
         binding.name == std::to_string(parameter.index);
}

std::string list_parameters(const Kernel& kernel) {
  std::string text = " Kernel '" + kernel.name() + "' takes:";
  for (const Parameter& parameter : kernel.parameters()) {
    text +=
        "\n  " + std::to_string(parameter.index) + ": " + parameter.declaration;
  }
  return kernel.parameters().empty() ? text + " no buffers." : text;
}

const Binding& binding_for(size_t position,
                           const std::vector<Binding>& bindings,
                           const Kernel& kernel) {
  const Parameter& parameter = kernel.parameters()[position];
  const auto matches = [&](const Binding& b) { return names(b, parameter); };
  const auto found = std::ranges::find_if(bindings, matches);
  if (found == bindings.end()) {
    throw ArgumentError(
        "[buffers] Nothing is given for '" + parameter.declaration + "'. Add " +
        (parameter.is_writable ? "--out or --inout." : "--in or --set.") +
        list_parameters(kernel));
  }
  if (std::ranges::count_if(bindings, matches) > 1) {
    throw ArgumentError(found->label() + "'" + parameter.declaration +
                        "' is given more than once.");
  }
  if (found->is_saved() && !parameter.is_writable &&
      !detail::may_write(kernel, position)) {
    throw ArgumentError(found->label() + "The kernel cannot write '" +
                        parameter.declaration + "'. Use --in or --set.");
  }
  return *found;
}

}  // namespace

std::string Binding::label() const {
  return "[" + option_for(role) + " " + name + "] ";
}

std::vector<Option> BindingArguments::options() {
  return {{"--in", "NAME=FILE.npy", "An array to read", &in_},
          {"--inout", "NAME=FILE.npy", "An array to read, then save again",
           &inout_},
          {"--out", "NAME=FILE.npy:SHAPE",
           "A new array of the parameter's type, to save", &out_},
          {"--set", "NAME=VALUE[,...]", "A number, a vector or a short list",
           &set_}};
}

std::vector<Binding> BindingArguments::parse() const {
  std::vector<Binding> bindings;
  for (const auto& [role, texts] :
       {std::pair(Role::in, &in_), std::pair(Role::inout, &inout_),
        std::pair(Role::out, &out_), std::pair(Role::set, &set_)}) {
    for (const std::string& text : *texts) {
      bindings.push_back(parse_binding(role, text));
    }
  }
  return bindings;
}

std::vector<Binding> in_parameter_order(const std::vector<Binding>& bindings,
                                        const Kernel& kernel) {
  for (const Binding& binding : bindings) {
    if (std::ranges::none_of(kernel.parameters(), [&](const Parameter& p) {
          return names(binding, p);
        })) {
      throw ArgumentError(binding.label() + "There is no such parameter." +
                          list_parameters(kernel));
    }
  }
  std::vector<Binding> ordered;
  for (size_t position = 0; position < kernel.parameters().size(); ++position) {
    ordered.push_back(binding_for(position, bindings, kernel));
  }
  return ordered;
}

}  // namespace metalloid::cli
