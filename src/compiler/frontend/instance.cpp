#include "compiler/frontend/instance.h"

#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Support/Regex.h>

#include "base/format.h"
#include "compiler/passes/toolbox.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

using Purpose = Instance::Purpose;

std::vector<const char*> flags_for(Purpose purpose) {
  std::vector<const char*> flags = {
      // Any 64-bit triple with native halves would do; targets set their own.
      "-triple", "nvptx64-nvidia-cuda", "-U__NVPTX__", "-U__PTX__",
      "-U__CUDA_ARCH__", "-x", "c++", "-std=c++17", "-O2", "-fno-rtti",
      "-nostdsysteminc", "-nobuiltininc", "-fno-builtin",
      // Layouts, and what is left of C++'s undefined behaviour.
      "-fclang-abi-compat=15", "-fwrapv-pointer", "-relaxed-aliasing",
      "-fno-strict-return", "-fno-finite-loops", "-no-enable-noundef-analysis",
      "-fno-delete-null-pointer-checks",
      // Each operation on halves rounds, and no vector is cast by its bits.
      "-ffloat16-excess-precision=none", "-fbfloat16-excess-precision=none",
      "-flax-vector-conversions=none", "-ffp-contract=on",
      // A lifetime's end would route jumps through shared blocks.
      "-disable-lifetime-markers", "-fconvergent-functions",
      "-fno-threadsafe-statics", "-fc++-static-destructors=none",
      // A fault names its line.
      "-debug-info-kind=line-tables-only", "-fdebug-compilation-dir=.",
      "-Wno-everything", "-W#warnings", "-Werror=vla",
      "-Werror=c++11-narrowing", "-Werror=return-mismatch",
      "-Werror=address-of-temporary", "-ferror-limit", "0",
      "-fno-spell-checking", "-fno-show-column", "-fshow-overloads=best",
      "-fmacro-backtrace-limit=2", "-fcaret-diagnostics-max-lines=3"};
  if (purpose != Purpose::check) {
    // The checker tells two barriers on one line apart.
    flags.insert(flags.end(), {"-fwrapv", "-gno-column-info"});
  }
  if (purpose == Purpose::precompile) {
    flags.push_back("-fpch-instantiate-templates");
  }
  return flags;
}

// The condition is evaluated unless NDEBUG is a macro where it is asserted.
constexpr llvm::StringLiteral checked_assertions = R"(
#undef assert
#define __MSL_TEXT(...) #__VA_ARGS__
#define __MSL_IS_MACRO(name) (sizeof(__MSL_TEXT(name)) != sizeof(#name))
#define assert(...) __msl_assert(__MSL_IS_MACRO(NDEBUG) || bool(__VA_ARGS__))
)";

/// Address spaces exist in types, and every pointer in IR is flat.
struct FlatTarget : clang::TargetInfo {
  static void flatten(clang::TargetInfo& target) {
    static const clang::LangASMap flat = {};
    target.*(&FlatTarget::AddrSpaceMap) = &flat;
    target.*(&FlatTarget::UseAddrSpaceMapMangling) = false;
  }
};

/// The value is only ever tokens, so nothing in it can start a directive.
std::string directive_for(const std::string& name, const std::string& value,
                          const clang::LangOptions& language) {
  static const llvm::Regex head(
      "^[A-Za-z_$][A-Za-z0-9_$]*(\\([A-Za-z0-9_$,. ]*\\))?$");
  if (!head.match(name)) {
    throw CompileError(
        formatted("<defines>:1: error: '{}' is not a macro's name. Use NAME or "
                  "NAME(a, b).",
                  name));
  }
  // A token after the value shows whether it ends inside a comment.
  const std::string text = value + "\n;";
  clang::Lexer lexer({}, language, text.data(), text.data(),
                     text.data() + text.size());
  std::string directive = "#define " + name + " ";
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof);
       lexer.LexFromRawLexer(token)) {
    const llvm::StringRef spelling(
        lexer.getBufferLocation() - token.getLength(), token.getLength());
    if (spelling.end() == text.data() + text.size() && spelling == ";") {
      return directive + "\n";
    }
    if (token.is(clang::tok::unknown) || spelling.contains('\n')) {
      break;
    }
    directive += token.hasLeadingSpace() || token.isAtStartOfLine() ? " " : "";
    directive += spelling;
  }
  throw CompileError(formatted(
      "<defines>:1: error: the value of '{}' has a stray character, or a "
      "literal or comment that is not closed.",
      name));
}

}  // namespace

Instance::Instance(const msl::SourceInput& input, Purpose purpose,
                   llvm::StringRef more_macros) {
  // To Clang, "-" is the standard input.
  const std::string main_path = input.file_name.empty()  ? "<source>"
                                : input.file_name == "-" ? "./-"
                                                         : input.file_name;
  const std::string header_path =
      resource_path(input.math == Math::fast ? "fast.pch" : "safe.pch");
  const bool has_header =
      purpose == Purpose::compile || purpose == Purpose::check;
  files_ = new SourceFiles(input, main_path, has_header ? header_path : "");
  files_->throw_if_refused();
  configure(input, purpose, main_path, header_path);

  std::string macros;
  if (!has_header) {
    macros = formatted("#include \"{}/include/predefined.h\"\n",
                       prelude_folder.data());
    macros.insert(0,
                  input.math == Math::fast ? "#define __FAST_MATH__ 1\n" : "");
  }
  macros += purpose == Purpose::check ? checked_assertions.str() : "";
  macros += more_macros.str() + "\n#line 1 \"<defines>\"\n";
  for (const auto& [name, value] : input.defines) {
    macros += directive_for(name, value, clang_.getLangOpts());
  }

  if (purpose == Purpose::precompile) {
    action_ = std::make_unique<clang::GeneratePCHAction>();
  } else if (purpose == Purpose::preprocess) {
    action_ = std::make_unique<clang::PreprocessOnlyAction>();
  } else {
    action_ = std::make_unique<clang::SyntaxOnlyAction>();
  }
  if (!action_->BeginSourceFile(clang_, {main_path, clang::Language::CXX})) {
    throw DeviceError(formatted(
        "[compile] The compiler cannot start, so install Metalloid again. {}",
        messages_.errors.empty() ? "" : messages_.errors[0].text));
  }
  clang::Preprocessor& preprocessor = clang_.getPreprocessor();
  preprocessor.setPredefines(
      (purpose == Purpose::precompile ? preprocessor.getPredefines() : "") +
      macros);
}

Instance::~Instance() { action_->EndSourceFile(); }

void Instance::configure(const msl::SourceInput& input, Purpose purpose,
                         const std::string& main_path,
                         const std::string& header_path) {
  clang::DiagnosticOptions unused;
  clang::DiagnosticsEngine flag_errors(clang::DiagnosticIDs::create(), unused,
                                       &messages_, false);
  clang::CompilerInvocation::CreateFromArgs(clang_.getInvocation(),
                                            flags_for(purpose), flag_errors);
  clang_.getFrontendOpts().Inputs = {{main_path, clang::Language::CXX}};
  messages_.throw_errors();
  // Clang would move a fourth component too, and does that wrongly for bools.
  clang_.getLangOpts().PreserveVec3Type = true;
  if (input.debugging != msl::Debugging::none && purpose == Purpose::compile) {
    clang::CodeGenOptions& code = clang_.getCodeGenOpts();
    code.DebugCompilationDir = input.debug_folder;
    code.DwarfVersion = 4;
    if (input.debugging == msl::Debugging::full) {
      code.setDebugInfo(llvm::codegenoptions::FullDebugInfo);
    }
  }

  clang::PreprocessorOptions& preprocessing = clang_.getPreprocessorOpts();
  // On a last line with no end, Clang searches for the start of each
  // statement's.
  std::string text = decoded_source(input.text);
  text += text.ends_with('\n') ? "" : "\n";
  preprocessing.addRemappedFile(
      main_path,
      llvm::MemoryBuffer::getMemBufferCopy(text, main_path).release());
  clang::HeaderSearchOptions& search = clang_.getHeaderSearchOpts();
  const auto add_folder = [&](const std::string& path,
                              clang::frontend::IncludeDirGroup group) {
    search.AddPath(path.empty() ? "." : path, group, false, true);
  };
  const std::string prelude = prelude_folder.str();
  add_folder(prelude + "/include", clang::frontend::Angled);
  for (const std::string& folder : input.include_dirs) {
    add_folder(folder, clang::frontend::Quoted);
    add_folder(folder, clang::frontend::Angled);
  }
  add_folder(prelude + "/empty", clang::frontend::After);
  if (purpose == Purpose::precompile) {
    add_folder(prelude, clang::frontend::System);
    clang_.getFrontendOpts().OutputFile = header_path;
    clang_.getLangOpts().CompilingPCH = true;
  } else if (purpose != Purpose::preprocess) {
    preprocessing.ImplicitPCHInclude = header_path;
    preprocessing.DisablePCHOrModuleValidation =
        clang::DisableValidationForModuleKind::All;
  }

  clang_.createVirtualFileSystem(files_);
  clang_.createDiagnostics(&messages_, false);
  clang_.createTarget();
  FlatTarget::flatten(clang_.getTarget());
}

}  // namespace metalloid::compiler
