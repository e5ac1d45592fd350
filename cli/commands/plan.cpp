#include <iostream>
#include <memory>

#include "cli/exit_status.h"
#include "cli/launch_arguments.h"

namespace metalloid::cli {
namespace {

Json describe(const Parameter& parameter) {
  return Json::object(
      {{"name", parameter.name},
       {"index", parameter.index},
       {"declaration", parameter.declaration},
       {"dtype", parameter.dtype ? Json(std::string(name_of(*parameter.dtype)))
                                 : Json()},
       {"is_writable", parameter.is_writable}});
}

int plan(const Launch& launch, bool as_json) {
  const Kernel& kernel = launch.kernel;
  if (!as_json) {
    std::cout << kernel.name() << " on " << kernel.device().name() << '\n'
              << to_string(launch.plan) << '\n';
    return kDone;
  }
  std::vector<Json> parameters;
  for (const Parameter& parameter : kernel.parameters()) {
    parameters.push_back(describe(parameter));
  }
  print(launch_json(kernel, launch.plan,
                    {{"method", launch.plan.method},
                     {"max_group_size", kernel.max_group_size()},
                     {"parameters", parameters}}));
  return kDone;
}

}  // namespace

Command plan_command() {
  auto arguments = std::make_shared<LaunchArguments>();
  return {"plan", "Show how a launch would run, without opening its arrays",
          "metalloid plan softmax.metal --groups 200000000 --group-size 32",
          arguments->options(), [arguments](bool as_json) {
            return plan(arguments->prepare(), as_json);
          }};
}

}  // namespace metalloid::cli
