#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/command.h"
#include "cli/exit_status.h"
#include "metalloid/version.h"

namespace metalloid::cli {
namespace {

CLI::Option* add_value(CLI::App& app, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.value)) {
    return app.add_flag(option.names, **flag, option.help);
  }
  if (auto* const* all = std::get_if<Option::Repeated*>(&option.value)) {
    return app.add_option(option.names, **all, option.help)
        ->allow_extra_args(false)
        ->type_name(option.form);
  }
  auto* single = std::get<Option::Single*>(option.value);
  return app
      .add_option_function<std::string>(
          option.names, [single](const std::string& text) { *single = text; },
          option.help)
      ->type_name(option.form);
}

void add_command(CLI::App& app, const Command& command, bool& as_json) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary);
  for (const Option& option : command.options) {
    add_value(*parser, option)
        ->required(option.is_required)
        ->group(option.group);
  }
  parser->add_flag("--json", as_json, "Print the result as JSON");
  parser->footer("Example:\n  " + command.example);
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  const std::vector<Command> commands{
      run_command(),    check_command(), bench_command(),     tune_command(),
      plan_command(),   list_command(),  translate_command(), devices_command(),
      doctor_command(), cache_command()};
  CLI::App app("Runs Metal Shading Language kernels on GPUs and CPUs.",
               "metalloid");
  app.get_formatter()->column_width(36);
  app.set_version_flag("--version", "metalloid " + std::string(version()));
  app.require_subcommand(0, 1);
  bool as_json = false;
  for (const Command& command : commands) {
    add_command(app, command, as_json);
  }
  app.footer("Exit status: 0 done, 1 failed, 2 wrong usage.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    const int status = app.exit(error) == 0 ? kDone : kWrongUsage;
    std::cout.flush();
    return status;
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) {
      return exit_status_of([&] { return command.run(as_json); }, as_json);
    }
  }
  std::cerr << app.help();
  return kWrongUsage;
}

}  // namespace metalloid::cli
