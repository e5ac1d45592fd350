// A threadgroup variable is one for the whole group, and no constructor runs
// for it. A variable at program scope is constant, and a function constant gets
// its value from the host.
#include "compiler/frontend/dialect.h"
#include "compiler/frontend/respelling.h"

using namespace clang;

extern "C" {
void original_ProcessDeclAttributes(Sema*, Scope*, Decl*, const Declarator&);
Decl* original_ParsedFreeStandingDeclSpec(Sema*, Scope*, AccessSpecifier,
                                          DeclSpec&,
                                          const ParsedAttributesView&,
                                          RecordDecl*&);
void original_AddInitializerToDecl(Sema*, Decl*, Expr*, bool);
void original_ActOnUninitializedDecl(Sema*, Decl*);
}

namespace metalloid::compiler {
namespace {

bool is_threadgroup(const VarDecl* variable) {
  return variable != nullptr &&
         variable->getType().getAddressSpace() == LangAS::opencl_local;
}

/// Clang has OpenCL's rules for initialising a variable that is in a space.
template <class Initialise>
void without_space(VarDecl& variable, const Initialise& initialise) {
  ASTContext& context = variable.getASTContext();
  const LangAS space = variable.getType().getAddressSpace();
  variable.setType(context.removeAddrSpaceQualType(variable.getType()));
  initialise();
  variable.setType(context.getAddrSpaceQualType(variable.getType(), space));
}

/// Why Metal does not allow the variable, or null.
const char* objection_to(const VarDecl& variable) {
  if (variable.getIdentifier() != nullptr && variable.getName() == "half") {
    return "'half' is a keyword in Metal. Give the variable another name";
  }
  if (isa<ParmVarDecl>(variable)) {
    return nullptr;
  }
  for (const auto* attribute : variable.specific_attrs<AnnotateAttr>()) {
    if (name_of(*attribute) != "function_constant" &&
        !name_of(*attribute).empty()) {
      return "Metalloid does not support built-ins and buffers at program "
             "scope. Make it a parameter of the kernel";
    }
  }
  const QualType type = variable.getType();
  if (!variable.hasGlobalStorage() || variable.isConstexpr() ||
      type.getAddressSpace() == LangAS::opencl_constant) {
    return nullptr;
  }
  if (variable.isLocalVarDecl()) {
    return is_threadgroup(&variable) || type.isConstQualified()
               ? nullptr
               : "Metal has no static variables in functions. Pass the state "
                 "as a parameter";
  }
  // Its value may come with a template's argument.
  if (variable.isStaticDataMember() && type.isConstQualified()) {
    return nullptr;
  }
  return is_threadgroup(&variable)
             ? "threadgroup storage cannot be at program scope. Declare it in "
               "the kernel"
             : "a variable at program scope must be in the constant address "
               "space. Declare it constant";
}

}  // namespace
}  // namespace metalloid::compiler

void Sema::ProcessDeclAttributes(Scope* S, Decl* D, const Declarator& PD) {
  using namespace metalloid::compiler;
  original_ProcessDeclAttributes(this, S, D, PD);
  auto* variable = dyn_cast<VarDecl>(D);
  if (variable == nullptr) {
    return;
  }
  // Clang keeps only static variables in a space.
  if (variable->isLocalVarDecl() &&
      (is_threadgroup(variable) ||
       variable->getType().getAddressSpace() == LangAS::opencl_constant)) {
    variable->setStorageClass(SC_Static);
  }
  const char* objection = objection_to(*variable);
  if (objection != nullptr && !is_in_library(*this, variable->getLocation())) {
    report_error(Diags, variable->getLocation(), objection);
  }
}

// As in `threadgroup union { float f[8]; uint u[8]; };`
Decl* Sema::ParsedFreeStandingDeclSpec(Scope* S, AccessSpecifier AS,
                                       DeclSpec& DS,
                                       const ParsedAttributesView& DeclAttrs,
                                       RecordDecl*& AnonRecord) {
  Decl* declaration = original_ParsedFreeStandingDeclSpec(
      this, S, AS, DS, DeclAttrs, AnonRecord);
  auto* variable = dyn_cast_or_null<VarDecl>(declaration);
  if (variable != nullptr &&
      DS.getAttributes().hasAttribute(ParsedAttr::AT_OpenCLLocalAddressSpace)) {
    const QualType type =
        Context.getAddrSpaceQualType(variable->getType(), LangAS::opencl_local);
    variable->setType(type);
    variable->setTypeSourceInfo(
        Context.getTrivialTypeSourceInfo(type, variable->getLocation()));
    variable->setStorageClass(SC_Static);
    variable->setInit(nullptr);
  }
  return declaration;
}

void Sema::AddInitializerToDecl(Decl* dcl, Expr* init, bool DirectInit) {
  using namespace metalloid::compiler;
  auto* variable = dyn_cast_or_null<VarDecl>(dcl);
  const auto initialise = [&] {
    original_AddInitializerToDecl(this, dcl, init, DirectInit);
  };
  if (is_threadgroup(variable)) {
    without_space(*variable, initialise);
    return;
  }
  if (variable != nullptr &&
      attribute_of(*variable, "function_constant") != nullptr) {
    report_error(Diags, variable->getLocation(),
                 "a function constant has no initialiser. Give its value in "
                 "the constants");
  }
  initialise();
}

void Sema::ActOnUninitializedDecl(Decl* dcl) {
  using namespace metalloid::compiler;
  auto* variable = dyn_cast_or_null<VarDecl>(dcl);
  const auto leave = [&] { original_ActOnUninitializedDecl(this, dcl); };
  if (variable == nullptr || variable->isInvalidDecl()) {
    leave();
    return;
  }
  if (attribute_of(*variable, "function_constant") != nullptr) {
    if (Expr* value = Dialect::current().constants.declare(*this, *variable)) {
      original_AddInitializerToDecl(this, dcl, value, false);
    }
  } else if (is_threadgroup(variable) &&
             (variable->getType()->isDependentType() ||
              isCompleteType(variable->getLocation(), variable->getType()))) {
    return;
  } else if (has_space(variable->getType()) &&
             (variable->isStaticDataMember() ||
              Context.getBaseElementType(variable->getType())
                  ->isRecordType())) {
    without_space(*variable, leave);
  } else {
    leave();
  }
}
