#include "compiler/frontend/frontend.h"

#include <clang/AST/ASTConsumer.h>

#include <map>

#include "base/format.h"
#include "compiler/frontend/emission.h"
#include "compiler/frontend/reflection.h"
#include "compiler/passes/debug/debug.h"

namespace metalloid::compiler {
namespace {

/// In source order.
std::vector<std::string> kernel_names(Unit& unit) {
  const Tokens& tokens = unit.tokens();
  std::map<size_t, std::string> found;
  for (const TokenRange& range : tokens.declarations()) {
    if (auto name = tokens.instantiated_name(range)) {
      found[range.begin] = std::move(*name);
    }
  }
  for (const clang::NamedDecl* declaration : unit.declarations()) {
    if (auto name = kernel_name_of(*declaration)) {
      found[unit.token_of(declaration->getLocation()).value_or(0)] = *name;
    }
  }
  std::vector<std::string> names;
  llvm::StringMap<size_t> first_named;
  for (const auto& [token, name] : found) {
    const auto [first, is_new] = first_named.try_emplace(name, token);
    if (!is_new) {
      unit.fail(tokens[token].getLocation(),
                formatted("two kernels are named '{}'. Rename this one, or "
                          "the one at {}",
                          name,
                          place_of(unit.sema().getSourceManager(),
                                   tokens[first->second].getLocation())));
    }
    names.push_back(name);
  }
  return names;
}

/// The library's own macros are no part of MSL.
void forget_library_macros(clang::Preprocessor& preprocessor) {
  const clang::SourceManager& sources = preprocessor.getSourceManager();
  std::vector<const clang::IdentifierInfo*> names;
  for (const auto& [name, state] : preprocessor.macros()) {
    const clang::MacroInfo* macro = preprocessor.getMacroInfo(name);
    if (macro != nullptr &&
        sources.getFilename(macro->getDefinitionLoc())
            .starts_with(prelude_folder) &&
        sources.isInSystemHeader(macro->getDefinitionLoc()) &&
        !sources.getFilename(macro->getDefinitionLoc())
             .ends_with("/predefined.h")) {
      names.push_back(name);
    }
  }
  for (const clang::IdentifierInfo* name : names) {
    preprocessor.appendMacroDirective(
        preprocessor.getIdentifierInfo(name->getName()),
        new (preprocessor.getPreprocessorAllocator()
                 .Allocate<clang::UndefMacroDirective>())
            clang::UndefMacroDirective(
                sources.getLocForEndOfFile(sources.getMainFileID())));
  }
}

}  // namespace

msl::Outline outline_of(const msl::SourceInput& input) {
  Unit unit(input, {}, Instance::Purpose::compile);
  unit.parse(other_instantiations(unit.tokens(), std::nullopt));
  msl::Outline outline = {.names = kernel_names(unit),
                          .function_constants = unit.dialect().constants.all(),
                          .lookups = unit.instance().files().lookups(),
                          .warnings = unit.messages().warnings};
  // Otherwise each error waits for a kernel that it concerns.
  if (outline.names.empty() &&
      llvm::none_of(unit.declarations(), [](auto* each) {
        return each->template hasAttr<clang::AnnotateAttr>();
      })) {
    unit.messages().throw_errors();
  }
  return outline;
}

Kernel emit_kernel(const msl::SourceInput& input, const std::string& name,
                   const Constants& constants, const EmitOptions& options) {
  Constants function_constants = constants;
  const ResourceStates states(function_constants);
  ParsedKernel parsed =
      parse_kernel(input, name, function_constants,
                   options.is_for_checker ? Instance::Purpose::check
                                          : Instance::Purpose::compile);
  parsed.unit->dialect().constants.check_values();
  const Reach reach = reach_of(parsed);
  msl::Entry entry = reflect(parsed, reach, name);
  states.size_texels(entry);
  if (options.prepare) {
    for (clang::FunctionDecl* function : reach.functions) {
      options.prepare(parsed.unit->sema(), *function);
    }
  }
  Kernel kernel = emit(parsed, reach, std::move(entry), states);
  llvm::Module& module = *kernel.module;
  if (options.is_for_checker) {
    debug::drop_messages(module, msl::LogLevel::none, /*drops_printf=*/true);
    return kernel;
  }
  debug::drop_messages(module, input.log_level, /*drops_printf=*/false);
  debug::set_debugging(module, input.debugging);
  if (input.debugging == msl::Debugging::full) {
    debug::keep_variables(module);
  }
  return kernel;
}

void precompile_library(Math math) {
  const msl::SourceInput input = {
      .text = "#include <metal/stdlib.h>\n",
      .file_name = prelude_folder.str() + "/library.h",
      .math = math};
  Unit unit(input, {}, Instance::Purpose::precompile);
  unit.parse({});
  unit.sema().ActOnEndOfTranslationUnit();
  unit.messages().throw_errors();
  forget_library_macros(unit.sema().getPreprocessor());
  unit.sema().getASTConsumer().HandleTranslationUnit(unit.sema().Context);
}

}  // namespace metalloid::compiler
