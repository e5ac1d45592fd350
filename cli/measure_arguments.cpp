#include "cli/measure_arguments.h"

#include <cmath>
#include <iostream>

#include "cli/option_values.h"

namespace metalloid::cli {

std::vector<Option> MeasureArguments::options() {
  std::vector<Option> options = launch.options();
  options.push_back({"--rtol", "X", "The relative tolerance for floats",
                     &relative_tolerance});
  options.push_back({"--atol", "X", "The absolute tolerance for floats",
                     &absolute_tolerance});
  return options;
}

ResultTolerance MeasureArguments::tolerance() const {
  return {parse_amount("--rtol", relative_tolerance),
          parse_amount("--atol", absolute_tolerance)};
}

std::optional<double> parse_amount(std::string_view option,
                                   const Option::Single& text) {
  if (!text) {
    return std::nullopt;
  }
  const OptionValue value(option, *text);
  const Numbers numbers = value.numbers();
  const auto widen = [](auto number) { return static_cast<double>(number); };
  const double amount =
      numbers.size() == 1 ? std::visit(widen, numbers[0].value) : -1;
  if (!std::isfinite(amount) || amount < 0) {
    value.fail("one finite number that is not negative");
  }
  return amount;
}

std::vector<std::string> declared_outputs(const Launch& launch) {
  std::vector<std::string> names;
  const std::vector<Binding> ordered =
      in_parameter_order(launch.bindings, launch.kernel);
  for (size_t index = 0; index < ordered.size(); ++index) {
    if (ordered[index].role == Binding::Role::out) {
      names.push_back(launch.kernel.parameters()[index].name);
    }
  }
  return names;
}

void print_report(const Kernel& kernel, const std::string& text) {
  std::cout << "kernel     " << kernel.name() << " on "
            << kernel.device().name() << '\n'
            << text << '\n';
}

}  // namespace metalloid::cli
