#include "compiler/frontend/reach.h"

#include <clang/AST/ExprCXX.h>
#include <clang/Basic/Builtins.h>

#include "base/format.h"
#include "compiler/frontend/statements.h"
#include "compiler/frontend/textures/resource_types.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

using llvm::dyn_cast;

class Walk {
 public:
  explicit Walk(ParsedKernel& kernel)
      : kernel_(kernel), unit_(*kernel.unit), sema_(unit_.sema()) {
    for (const Excision& excision : kernel.excisions) {
      excised_[unit_.tokens()[excision.range.begin].getLocation()] = &excision;
    }
  }

  Reach run() {
    clang::FunctionDecl& function = *kernel_.function;
    add_function(&function, function.getLocation());
    visit_attributes(function);
    for (const clang::ParmVarDecl* parameter : function.parameters()) {
      visit_attributes(*parameter);
      note_type(parameter->getType(), parameter->getLocation());
    }
    unit_.dialect().constants.check_reads(read_, queried_);
    return std::move(reach_);
  }

 private:
  void visit_attributes(const clang::Decl& declaration) {
    for (const auto* each : declaration.specific_attrs<clang::AnnotateAttr>()) {
      for (clang::Expr* argument : each->args()) {
        visit(argument);
      }
    }
  }

  void add_function(clang::FunctionDecl* function, clang::SourceLocation use) {
    if (function == nullptr ||
        !seen_.insert(function->getCanonicalDecl()).second) {
      return;
    }
    if (sema_.Context.BuiltinInfo.isTSBuiltin(function->getBuiltinID())) {
      unit_.fail(use,
                 formatted("'{}' is a built-in of CUDA, and Metal does not "
                           "have it. Use the standard library",
                           function->getNameAsString()));
    }
    if (!function->hasBody() && function->isImplicitlyInstantiable()) {
      sema_.InstantiateFunctionDefinition(use, function, true, false, true);
      unit_.messages().throw_errors();
    }
    const clang::FunctionDecl* found = nullptr;
    clang::Stmt* body = function->getBody(found);
    if (body == nullptr) {
      // An undefined function of the library is an operation.
      if (!function->isTrivial() && !function->isImplicit() &&
          function->getBuiltinID() == 0 &&
          !is_in_library(sema_, function->getLocation())) {
        unit_.fail(use, formatted("'{}' is declared, and never defined. Give "
                                  "it a body in this source",
                                  function->getNameAsString()));
      }
      return;
    }
    if (const Excision* excision = excised_.lookup(body->getBeginLoc())) {
      throw CompileError(llvm::StringRef(excision->message).rtrim('\n').str());
    }
    auto& definition = const_cast<clang::FunctionDecl&>(*found);
    clang::FunctionDecl* caller = std::exchange(function_, &definition);
    visit_special_member(definition);
    visit(body);
    function_ = caller;
    reach_.functions.push_back(&definition);
  }

  void visit_special_member(clang::FunctionDecl& function) {
    if (auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function)) {
      for (const clang::CXXCtorInitializer* each : constructor->inits()) {
        visit(each->getInit());
      }
    } else if (auto* destructor =
                   dyn_cast<clang::CXXDestructorDecl>(&function)) {
      for (const clang::FieldDecl* field : destructor->getParent()->fields()) {
        add_destructor(field->getType(), function.getLocation());
      }
      for (const auto& base : destructor->getParent()->bases()) {
        add_destructor(base.getType(), function.getLocation());
      }
    }
  }

  void add_destructor(clang::QualType type, clang::SourceLocation use) {
    const auto* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (record != nullptr && record->hasDefinition() &&
        !record->hasTrivialDestructor()) {
      add_function(record->getDestructor(), use);
    }
  }

  void add_variable(clang::VarDecl& variable, clang::SourceLocation use) {
    if (unit_.dialect().constants.contains(variable)) {
      read_.insert(&variable);
    }
    if (!variable.isFileVarDecl() ||
        !seen_.insert(variable.getCanonicalDecl()).second) {
      return;
    }
    if (clang::isTemplateInstantiation(
            variable.getTemplateSpecializationKind()) &&
        variable.getDefinition() == nullptr) {
      sema_.InstantiateVariableDefinition(use, &variable, true, false, true);
      unit_.messages().throw_errors();
    }
    const clang::VarDecl* initialised = nullptr;
    visit(const_cast<clang::Expr*>(variable.getAnyInitializer(initialised)));
    if (clang::VarDecl* definition = variable.getDefinition()) {
      reach_.variables.push_back(definition);
    } else if (initialised == nullptr) {
      unit_.fail(use, formatted("'{}' is declared, and never defined. Give it "
                                "a value in this source",
                                variable.getNameAsString()));
    }
    if (!has_space(variable.getType()) && !variable.isStaticDataMember() &&
        !is_sampler_type(variable.getType())) {
      doubt(variable.getLocation(),
            "a variable at program scope is not in the constant address space",
            "declare it constant");
    }
  }

  void add_declaration(clang::ValueDecl* declaration,
                       clang::SourceLocation use) {
    if (auto* variable = dyn_cast<clang::VarDecl>(declaration)) {
      add_variable(*variable, use);
    } else {
      add_function(dyn_cast<clang::FunctionDecl>(declaration), use);
    }
  }

  void visit_locals(clang::DeclStmt& statement) {
    for (clang::Decl* declaration : statement.decls()) {
      auto* variable = dyn_cast<clang::VarDecl>(declaration);
      if (variable == nullptr) {
        continue;
      }
      add_destructor(variable->getType(), variable->getLocation());
      if (auto* tuple = dyn_cast<clang::DecompositionDecl>(variable)) {
        for (const clang::BindingDecl* binding : tuple->bindings()) {
          if (clang::VarDecl* holder = binding->getHoldingVar()) {
            visit(holder->getInit());
          }
        }
      }
      if (variable->getType().getAddressSpace() !=
          clang::LangAS::opencl_local) {
        continue;
      }
      reach_.threadgroup_variables.push_back(variable);
      if (attribute_of(*function_, "kernel") == nullptr &&
          !host_name_of(*function_)) {
        doubt(variable->getLocation(),
              "a threadgroup variable is declared outside a kernel",
              "declare it in the kernel, and pass a pointer");
      }
    }
    initialise_threadgroup_variables(unit_, *function_, statement);
  }

  /// Follows what an expression refers to, apart from its operands.
  void visit_references(clang::Expr& expression) {
    const clang::SourceLocation use = expression.getExprLoc();
    if (auto* name = dyn_cast<clang::DeclRefExpr>(&expression)) {
      add_declaration(name->getDecl(), use);
    } else if (auto* member = dyn_cast<clang::MemberExpr>(&expression)) {
      add_declaration(member->getMemberDecl(), use);
    } else if (auto* made = dyn_cast<clang::CXXConstructExpr>(&expression)) {
      add_function(made->getConstructor(), use);
    } else if (auto* inherited =
                   dyn_cast<clang::CXXInheritedCtorInitExpr>(&expression)) {
      add_function(inherited->getConstructor(), use);
    } else if (llvm::isa<clang::CXXBindTemporaryExpr>(expression)) {
      add_destructor(expression.getType(), use);
    } else if (auto* given = dyn_cast<clang::CXXDefaultArgExpr>(&expression)) {
      visit(given->getExpr());
    } else if (auto* field = dyn_cast<clang::CXXDefaultInitExpr>(&expression)) {
      visit(field->getExpr());
    } else if (auto* list = dyn_cast<clang::InitListExpr>(&expression)) {
      visit(list->getArrayFiller());
    } else if (auto* loop = dyn_cast<clang::ArrayInitLoopExpr>(&expression)) {
      visit(loop->getCommonExpr()->getSourceExpr());
    } else if (const clang::VarDecl* constant =
                   unit_.dialect().constants.queried_by(expression)) {
      queried_.insert(constant);
    }
  }

  void visit(clang::Stmt* statement) {
    if (statement == nullptr ||
        llvm::isa<clang::UnaryExprOrTypeTraitExpr, clang::CXXNoexceptExpr>(
            statement)) {
      return;
    }
    if (auto* lambda = dyn_cast<clang::LambdaExpr>(statement)) {
      for (clang::Expr* capture : lambda->capture_inits()) {
        visit(capture);
      }
      if (!lambda->isGenericLambda()) {
        add_function(lambda->getCallOperator(), lambda->getBeginLoc());
      }
      return;
    }
    if (auto* branch = dyn_cast<clang::IfStmt>(statement)) {
      if (const auto taken = branch->getNondiscardedCase(sema_.Context)) {
        visit(branch->getInit());
        visit(branch->getCond());
        visit_child(*taken, *branch);
        return;
      }
    }
    if (auto* locals = dyn_cast<clang::DeclStmt>(statement)) {
      visit_locals(*locals);
    } else if (auto* subscript =
                   dyn_cast<clang::ArraySubscriptExpr>(statement)) {
      index_swizzled_vector(sema_, *subscript);
      note_type(subscript->getType(), subscript->getExprLoc());
    } else if (auto* expression = dyn_cast<clang::Expr>(statement)) {
      visit_references(*expression);
      note_type(expression->getType(), expression->getExprLoc());
      note_portability(*expression);
    }
    for (clang::Stmt*& child : statement->children()) {
      give_loop_a_latch(sema_.Context, child);
      visit(child);
    }
  }

  void visit_child(clang::Stmt* wanted, clang::Stmt& parent) {
    for (clang::Stmt*& child : parent.children()) {
      if (child == wanted) {
        give_loop_a_latch(sema_.Context, child);
        visit(child);
      }
    }
  }

  void note_type(clang::QualType type, clang::SourceLocation location) {
    if (type.isNull() || reach_.uses_double) {
      return;
    }
    const clang::Type* scalar = type->getPointeeOrArrayElementType();
    if (const auto* vector = scalar->getAs<clang::VectorType>()) {
      scalar = vector->getElementType().getTypePtr();
    }
    reach_.uses_double = scalar->isDoubleType() && location.isValid() &&
                         !is_in_library(sema_, location);
  }

  void note_portability(const clang::Expr& expression) {
    const auto* cast = dyn_cast<clang::ImplicitCastExpr>(&expression);
    if (cast != nullptr && cast->getCastKind() == clang::CK_FloatingCast &&
        cast->getType()->isBFloat16Type() && !cast->isPartOfExplicitCast() &&
        !cast->isEvaluatable(sema_.Context)) {
      doubt(cast->getExprLoc(), "a float becomes a bfloat with no cast",
            "write bfloat(...)");
    }
    const auto* call = dyn_cast<clang::CallExpr>(&expression);
    const clang::FunctionDecl* callee =
        call != nullptr ? call->getDirectCallee() : nullptr;
    if (callee == nullptr || call->getNumArgs() == 0 ||
        callee->getIdentifier() == nullptr ||
        !is_in_library(sema_, callee->getLocation())) {
      return;
    }
    if (callee->getName() == "printf") {
      doubt(call->getExprLoc(), "Metal has no printf",
            "use os_log_default.log");
    }
    const clang::QualType object = call->getArg(0)->getType()->getPointeeType();
    if (as_library_class(object, "atomic") != nullptr &&
        sema_.Context.getTypeSize(object) == 64 &&
        callee->getName() != "atomic_min_explicit" &&
        callee->getName() != "atomic_max_explicit") {
      doubt(call->getExprLoc(),
            "Metal's 64-bit atomics have only atomic_min_explicit and "
            "atomic_max_explicit",
            "use a 32-bit atomic");
    }
  }

  void doubt(clang::SourceLocation location, const char* cause,
             const char* remedy) {
    if (location.isValid() && !is_in_library(sema_, location) &&
        doubted_.insert(location).second) {
      reach_.unportable.push_back(
          unportable_at(sema_.getSourceManager(), location, cause, remedy));
    }
  }

  ParsedKernel& kernel_;
  Unit& unit_;
  clang::Sema& sema_;
  Reach reach_;
  clang::FunctionDecl* function_ = nullptr;
  llvm::DenseSet<const clang::Decl*> seen_;
  llvm::DenseSet<clang::SourceLocation> doubted_;
  llvm::DenseMap<clang::SourceLocation, const Excision*> excised_;
  FunctionConstants::Variables read_;
  FunctionConstants::Variables queried_;
};

}  // namespace

Reach reach_of(ParsedKernel& kernel) { return Walk(kernel).run(); }

msl::Unportable unportable_at(const clang::SourceManager& sources,
                              clang::SourceLocation location, std::string cause,
                              std::string remedy) {
  const clang::PresumedLoc place =
      sources.getPresumedLoc(sources.getFileLoc(location));
  return {place.getFilename(), place.getLine(), std::move(cause),
          std::move(remedy)};
}

}  // namespace metalloid::compiler
