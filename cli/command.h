#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace metalloid::cli {

/// An option and the place for its text. Commands describe their options this
/// way so that only one file has to compile the parser library.
struct Option {
  using Single = std::optional<std::string>;
  using Repeated = std::vector<std::string>;

  /// "-I,--include-dir", or a bare word for a positional argument.
  std::string names;

  /// The value as the help shows it: "X[,Y,Z]".
  std::string form;
  std::string help;
  std::variant<bool*, Single*, Repeated*> value;
  bool is_required = false;

  /// Its heading in the help.
  std::string group = "Options";
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;

  /// Owns what the options point to. Gives the exit status, or throws.
  std::function<int(bool as_json)> run;
};

Command run_command();
Command check_command();
Command plan_command();
Command list_command();
Command translate_command();
Command devices_command();
Command bench_command();
Command tune_command();
Command doctor_command();
Command cache_command();

}  // namespace metalloid::cli
