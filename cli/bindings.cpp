#include "cli/bindings.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "cli/exit_status.h"
#include "cli/option_values.h"
#include "metalloid/detail/resources.h"
#include "metalloid/detail/writes.h"

namespace metalloid::cli {
namespace {

using Role = Binding::Role;

std::string option_for(Role role) {
  constexpr std::array kOptions{"--in", "--inout", "--out", "--set",
                                "--sampler"};
  return kOptions.at(static_cast<size_t>(role));
}

Sampler parse_sampler(const OptionValue& value) {
  Sampler sampler;
  std::istringstream words(value.text());
  for (std::string word; std::getline(words, word, ',');) {
    std::string known;
    const auto sets = [&](auto& setting) {
      for (const std::string_view name : detail::names_of(setting)) {
        known += (known.empty() ? "one of " : ", ") + std::string(name);
      }
      return detail::set_by_name(setting, word);
    };
    if (!sets(sampler.filter) && !sets(sampler.address) &&
        !sets(sampler.border_color) && !sets(sampler.coord)) {
      value.part(word).fail(known);
    }
  }
  return sampler;
}

Binding parse_binding(Role role, const std::string& text) {
  const OptionValue whole(option_for(role), text);
  const auto [name, value] = whole.assignment();
  if (role == Role::set) {
    return {.role = role, .name = name, .numbers = value.numbers()};
  }
  if (role == Role::sampler) {
    return {.role = role, .name = name, .sampler = parse_sampler(value)};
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

bool names(const Binding& binding, const Kernel& kernel, size_t position) {
  const Parameter& parameter = kernel.parameters()[position];
  return binding.name == parameter.name ||
         (binding.name == std::to_string(parameter.index) &&
          !detail::is_resource(kernel, position));
}

bool is_sampler(const Kernel& kernel, size_t position) {
  return detail::is_resource(kernel, position) &&
         !detail::sample_type(kernel, position);
}

std::string list_parameters(const Kernel& kernel) {
  std::string text = " Kernel '" + kernel.name() + "' takes:";
  for (size_t position = 0; position < kernel.parameters().size(); ++position) {
    const Parameter& parameter = kernel.parameters()[position];
    text += "\n  " +
            (detail::is_resource(kernel, position)
                 ? parameter.name
                 : std::to_string(parameter.index)) +
            ": " + parameter.declaration;
  }
  return kernel.parameters().empty() ? text + " no buffers." : text;
}

const Binding& binding_for(size_t position,
                           const std::vector<Binding>& bindings,
                           const Kernel& kernel) {
  const Parameter& parameter = kernel.parameters()[position];
  const auto matches = [&](const Binding& b) {
    return names(b, kernel, position);
  };
  const auto found = std::ranges::find_if(bindings, matches);
  if (found == bindings.end()) {
    const char* input =
        is_sampler(kernel, position) ? "--sampler." : "--in or --set.";
    throw ArgumentError("[buffers] Nothing is given for '" +
                        parameter.declaration + "'. Add " +
                        (parameter.is_writable ? "--out or --inout." : input) +
                        list_parameters(kernel));
  }
  if (std::ranges::count_if(bindings, matches) > 1) {
    throw ArgumentError(found->label() + "'" + parameter.declaration +
                        "' is given more than once.");
  }
  if (is_sampler(kernel, position) != (found->role == Role::sampler)) {
    throw ArgumentError(found->label() + "This option does not suit '" +
                        parameter.declaration +
                        "'. Use --sampler for samplers, and for nothing else.");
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
  return {{"--in", "NAME=FILE.npy", "An array or a PNG to read", &in_},
          {"--inout", "NAME=FILE.npy", "An array to read, then save again",
           &inout_},
          {"--out", "NAME=FILE.npy:SHAPE",
           "A new array of the parameter's type, to save", &out_},
          {"--set", "NAME=VALUE[,...]", "A number, a vector or a short list",
           &set_},
          {"--sampler", "NAME=WORD[,...]", "A sampler, such as s=linear,repeat",
           &sampler_}};
}

std::vector<Binding> BindingArguments::parse() const {
  std::vector<Binding> bindings;
  for (const auto& [role, texts] :
       {std::pair(Role::in, &in_), std::pair(Role::inout, &inout_),
        std::pair(Role::out, &out_), std::pair(Role::set, &set_),
        std::pair(Role::sampler, &sampler_)}) {
    for (const std::string& text : *texts) {
      bindings.push_back(parse_binding(role, text));
    }
  }
  return bindings;
}

std::vector<Binding> in_parameter_order(const std::vector<Binding>& bindings,
                                        const Kernel& kernel) {
  for (const Binding& binding : bindings) {
    bool is_known = false;
    for (size_t at = 0; at < kernel.parameters().size(); ++at) {
      is_known |= names(binding, kernel, at);
    }
    if (!is_known) {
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
