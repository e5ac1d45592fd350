#include <iostream>
#include <memory>

#include "cli/exit_status.h"
#include "cli/json.h"
#include "cli/option_values.h"
#include "cli/source_arguments.h"

namespace metalloid::cli {
namespace {

struct TranslateArguments {
  SourceArguments source;
  Option::Single target;
};

int translate(const TranslateArguments& arguments, bool as_json) {
  const auto target =
      static_cast<Target>(OptionValue("--target", *arguments.target)
                              .choice({"cpu", "cuda", "metal"}));
  const Source source = arguments.source.load();
  const std::string kernel = arguments.source.kernel_name(source);
  const std::string text = source.translate(kernel, target);
  if (as_json) {
    print(Json::object(
        {{"kernel", kernel}, {"target", arguments.target}, {"source", text}}));
  } else {
    std::cout << text;
  }
  return kDone;
}

}  // namespace

Command translate_command() {
  auto arguments = std::make_shared<TranslateArguments>();
  std::vector<Option> options{{"--target", "cpu|cuda|metal",
                               "The back end to translate for",
                               &arguments->target, true}};
  arguments->source.add_options(options);
  arguments->source.add_kernel_options(options);
  return {"translate", "Print a kernel as LLVM IR, PTX or the MSL for Metal",
          "metalloid translate saxpy.metal --target cuda", options,
          [arguments](bool as_json) { return translate(*arguments, as_json); }};
}

}  // namespace metalloid::cli
