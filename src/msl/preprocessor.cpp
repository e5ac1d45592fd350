#include "msl/preprocessor.h"

#include "base/text_encoding.h"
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
  TokenStream stream = output.take();
  // From here on a name is only shown, and a path may be any bytes.
  for (std::string& name : stream.files) {
    name = as_utf8(name);
  }
  return stream;
}

}  // namespace metalloid::msl
