#include "compiler/frontend/unit.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Lex/Pragma.h>

#include "metalloid/error.h"

namespace metalloid::compiler {

/// `#pragma METAL fp`. The strictest one in a source holds for all of it.
class Unit::MathPragmas : public clang::PragmaHandler {
 public:
  MathPragmas() : PragmaHandler("METAL") {}

  void HandlePragma(clang::Preprocessor& preprocessor,
                    clang::PragmaIntroducer /*introducer*/,
                    clang::Token& token) override {
    std::string words;
    for (preprocessor.Lex(token); token.isNot(clang::tok::eod);
         preprocessor.Lex(token)) {
      words += preprocessor.getSpelling(token);
    }
    is_safe |= words == "fpmath_mode(safe)";
    fuses_within_statements |= words == "fpcontract(on)";
    never_fuses |= words == "fpcontract(off)";
  }

  bool is_safe = false;
  bool fuses_within_statements = false;
  bool never_fuses = false;
};

Unit::Unit(const msl::SourceInput& input, const Constants& constants,
           Instance::Purpose purpose)
    : math_(input.math),
      instance_(input, purpose),
      dialect_(instance_.clang().getLangOpts(), constants) {
  clang::CompilerInstance& compiler = instance_.clang();
  clang::Preprocessor& preprocessor = compiler.getPreprocessor();
  compiler.createSema(purpose == Instance::Purpose::precompile
                          ? clang::TU_Prefix
                          : clang::TU_Complete,
                      nullptr);
  // The parser's pragmas must be known before the first token is read.
  parser_ = std::make_unique<clang::Parser>(preprocessor, sema(), false);
  pragmas_ = new MathPragmas;
  preprocessor.AddPragmaHandler(pragmas_);
  preprocessor.EnterMainSourceFile();
  if (clang::ExternalASTSource* library = sema().Context.getExternalSource()) {
    library->StartTranslationUnit(&compiler.getASTConsumer());
  }
  tokens_.emplace(instance_);
}

Unit::~Unit() { messages().progress = nullptr; }

bool Unit::may_approximate() const {
  return math_ != Math::safe && !pragmas_->is_safe;
}

void Unit::parse(llvm::ArrayRef<Omission> omissions) {
  using Language = clang::LangOptions;
  dialect_.language.setDefaultFPContractMode(
      pragmas_->never_fuses ? Language::FPM_Off
      : may_approximate() && !pragmas_->fuses_within_statements
          ? Language::FPM_FastHonorPragmas
          : Language::FPM_On);
  sema().resetFPOptions(clang::FPOptions(dialect_.language));

  clang::Preprocessor& preprocessor = sema().getPreprocessor();
  respelt_ = respelt(*tokens_, omissions, preprocessor);
  preprocessor.EnterTokenStream(respelt_, true, false);
  messages().progress = [this] { return parser_->getCurToken().getLocation(); };
  parser_->Initialize();
  sema().PushExpressionEvaluationContext(
      clang::Sema::ExpressionEvaluationContext::PotentiallyEvaluated);
  sema().ActOnStartOfTranslationUnit();
  // Parsing the end of the file would instantiate all that any kernel uses.
  while (parser_->getCurToken().isNot(clang::tok::eof)) {
    parser_->ParseTopLevelDecl();
  }
  list_declarations(*sema().Context.getTranslationUnitDecl());
}

void Unit::list_declarations(clang::DeclContext& scope) {
  for (clang::Decl* declaration : scope.noload_decls()) {
    auto* named = llvm::dyn_cast<clang::NamedDecl>(declaration);
    if (declaration->isFromASTFile()) {
      continue;
    }
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration)) {
      list_declarations(*llvm::cast<clang::DeclContext>(declaration));
    } else if (named != nullptr && !named->isImplicit()) {
      declarations_.push_back(named);
    }
    const auto* generic =
        llvm::dyn_cast<clang::FunctionTemplateDecl>(declaration);
    if (generic != nullptr && generic->isFirstDecl()) {
      for (clang::FunctionDecl* instance : generic->specializations()) {
        if (instance->isTemplateInstantiation() && host_name_of(*instance)) {
          declarations_.push_back(instance);
        }
      }
    }
  }
}

void Unit::fail(clang::SourceLocation location, llvm::StringRef cause) {
  throw CompileError(messages().error_text(location, cause));
}

std::optional<std::string> kernel_name_of(const clang::NamedDecl& declaration) {
  const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
  if (function == nullptr || function->isTemplated()) {
    return std::nullopt;
  }
  const bool is_instance = function->isTemplateInstantiation();
  if (!is_instance && !function->doesThisDeclarationHaveABody() &&
      !function->isInvalidDecl()) {
    return std::nullopt;
  }
  const bool is_kernel = attribute_of(*function, "kernel") != nullptr;
  if (const auto name = host_name_of(*function);
      name && (is_kernel || is_instance)) {
    return name->str();
  }
  if (!is_kernel || function->getPrimaryTemplate() != nullptr) {
    return std::nullopt;
  }
  std::string name = function->getNameAsString();
  for (const clang::DeclContext* scope = function->getDeclContext();
       scope != nullptr; scope = scope->getParent()) {
    const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope);
    if (space != nullptr && !space->isAnonymousNamespace()) {
      name.insert(0, space->getNameAsString() + "::");
    }
  }
  return name;
}

}  // namespace metalloid::compiler
