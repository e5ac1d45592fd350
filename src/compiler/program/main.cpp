#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/raw_ostream.h>

#include <cerrno>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/numerals.h"
#include "compiler/cpu/pipeline.h"
#include "compiler/cpu_binary.h"
#include "compiler/frontend/frontend.h"
#include "compiler/passes/pipeline.h"
#include "compiler/passes/toolbox.h"
#include "compiler/program/guards.h"
#include "compiler/program/serve.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

using Words = std::span<const std::string>;

constexpr const char* usage =
    R"(Metalloid starts this program by itself. These modes are for work on it:
  --precompile safe|fast    Writes the precompiled standard library
  --pass NAME               Runs one pass on the IR text of the standard input
  --emit raw|neutral FILE KERNEL [-I FOLDER]...
                            Prints a kernel's IR, before or after the shared passes
  --cpu|--fibers TRIPLE FILE KERNEL
                            Prints a kernel's binary for another processor, and any grid)";

int print_verified(const llvm::Module& module) {
  module.print(llvm::outs(), nullptr);
  return llvm::verifyModule(module, &llvm::errs()) ? 1 : 0;
}

int run_named_pass(const std::string& name) {
  const NamedPass::Run pass = NamedPass::find(name);
  if (pass == nullptr) {
    throw ArgumentError("There is no pass called '" + name + "'.");
  }
  llvm::LLVMContext context;
  llvm::SMDiagnostic failure;
  const auto module = llvm::parseIRFile("-", failure, context);
  if (module == nullptr) {
    failure.print("metalloid-compiler", llvm::errs());
    return 1;
  }
  pass(*module);
  return print_verified(*module);
}

msl::SourceInput read_source(const std::string& path) {
  auto text = read_file(path, msl::max_source_bytes);
  if (!text) {
    throw ArgumentError("Cannot read '" + path + "': " + describe_errno(errno));
  }
  return {.text = std::move(*text), .file_name = path};
}

int print_kernel(bool is_neutral, const std::string& path,
                 const std::string& name, Words options) {
  msl::SourceInput input = read_source(path);
  for (; !options.empty(); options = options.subspan(2)) {
    if (options.size() < 2 || options[0] != "-I") {
      throw ArgumentError(usage);
    }
    input.include_dirs.push_back(options[1]);
  }
  Kernel kernel = emit_kernel(input, name, {});
  if (is_neutral) {
    make_neutral(kernel);
  }
  return print_verified(*kernel.module);
}

int run_mode(Words words) {
  if (words.size() == 2 && words[0] == "--precompile" &&
      (words[1] == "safe" || words[1] == "fast")) {
    precompile_library(words[1] == "fast" ? Math::fast : Math::safe);
    return 0;
  }
  if (words.size() == 2 && words[0] == "--pass") {
    return run_named_pass(words[1]);
  }
  if (words.size() >= 4 && words[0] == "--emit" &&
      (words[1] == "raw" || words[1] == "neutral")) {
    return print_kernel(words[1] == "neutral", words[2], words[3],
                        words.subspan(4));
  }
  if (words.size() == 4 && (words[0] == "--cpu" || words[0] == "--fibers")) {
    Kernel kernel = emit_kernel(read_source(words[2]), words[3], {});
    make_neutral(kernel);
    const msl::Variant variant = {
        .computes_numbering = runs_by_group(kernel.entry.traits),
        .uses_fibers = words[0] == "--fibers"};
    llvm::outs() << cpu::generate(kernel,
                                  {.variant = variant, .triple = words[1]});
    llvm::outs().flush();
    return 0;
  }
  throw ArgumentError(usage);
}

}  // namespace
}  // namespace metalloid::compiler

int main(int count, char** arguments) {
  using namespace metalloid;
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.size() == 3 && words[0] == "--serve") {
    compiler::serve(words[1],
                    static_cast<int>(parse_unsigned(words[2]).value_or(0)));
  }
  compiler::run_on_large_stack([&] {
    try {
      return compiler::run_mode(words);
    } catch (const Error& error) {
      llvm::errs() << error.what() << '\n';
      return 1;
    }
  });
}
