#include <iostream>
#include <memory>

#include "cli/exit_status.h"
#include "cli/json.h"
#include "cli/source_arguments.h"

namespace metalloid::cli {
namespace {

int list(const Source& source, bool as_json) {
  if (as_json) {
    print(Json::object({{"kernels", source.names()}}));
    return kDone;
  }
  for (const std::string& name : source.names()) {
    std::cout << name << '\n';
  }
  return kDone;
}

}  // namespace

Command list_command() {
  auto arguments = std::make_shared<SourceArguments>();
  std::vector<Option> options;
  arguments->add_options(options);
  return {
      "list", "List a file's kernels",
      "metalloid list kernels.metal -I include", options,
      [arguments](bool as_json) { return list(arguments->load(), as_json); }};
}

}  // namespace metalloid::cli
