#include "msl/preprocessor.h"

#include "msl/preprocess/directives.h"

namespace metalloid::msl {

TokenStream preprocess(std::string_view source,
                       const PreprocessOptions& options) {
  pp::Output output;
  pp::Includes includes(options, output);
  pp::SourceFile& main_file = includes.add_main(source);
  pp::SourceFile& predefined = includes.add("<predefined>", options.predefined);
  predefined.is_built_in = true;

  pp::DirectiveReader reader(includes, output);
  reader.read(predefined);
  for (const auto& [name, value] : options.defines) {
    reader.define(name, value);
  }
  reader.read(main_file);
  return output.take();
}

}  // namespace metalloid::msl
