#include <clang/AST/Attr.h>
#include <clang/AST/RecordLayout.h>

#include "compiler/check/source/mark_source.h"
#include "compiler/check/source/marker.h"
#include "compiler/check/source/value_bits.h"
#include "compiler/frontend/dialect.h"

namespace metalloid::compiler::check {
namespace {

using llvm::dyn_cast;

/// What is done with an lvalue. One that is accessed on the spot has its index
/// checked, and no pointer into it is made.
enum class Fate : uint8_t { other, accessed, address_taken };

Fate fate_of(const clang::Stmt& child, const clang::Stmt& parent, Fate own) {
  if (const auto* cast = dyn_cast<clang::CastExpr>(&parent)) {
    return cast->getCastKind() == clang::CK_LValueToRValue ? Fate::accessed
           : cast->getCastKind() == clang::CK_ArrayToPointerDecay &&
                   own == Fate::accessed
               ? own
               : Fate::other;
  }
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&parent)) {
    return binary->isAssignmentOp() && binary->getLHS() == &child
               ? Fate::accessed
               : Fate::other;
  }
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(&parent)) {
    return unary->getOpcode() == clang::UO_AddrOf ? Fate::address_taken
           : unary->isIncrementDecrementOp()      ? Fate::accessed
                                                  : Fate::other;
  }
  const auto* member = dyn_cast<clang::MemberExpr>(&parent);
  const bool is_part =
      llvm::isa<clang::ArraySubscriptExpr, clang::ExtVectorElementExpr>(
          parent) ||
      (member != nullptr && !member->isArrow());
  return llvm::isa<clang::ParenExpr>(parent) ||
                 (is_part && own == Fate::accessed)
             ? own
             : Fate::other;
}

class VariableMarker : Marker {
 public:
  VariableMarker(const clang::Sema& sema, clang::FunctionDecl& function,
                 SourceFacts& facts)
      : Marker(sema, function), facts_(facts) {}

  void run() {
    // Its callers check the index.
    if (is_librarys(function_) &&
        function_.getOverloadedOperator() == clang::OO_Subscript) {
      return;
    }
    for (clang::Stmt* root : roots()) {
      visit(root, Fate::other);
    }
    if (is_librarys(function_)) {
      return;
    }
    const auto* made = dyn_cast<clang::CXXConstructorDecl>(&function_);
    if (made != nullptr && made->isUserProvided()) {
      annotate(function_, constructor_mark,
               facts_of(made->getParent()->getName(),
                        context_.getCanonicalTagType(made->getParent())));
    }
    for (const clang::ParmVarDecl* parameter : function_.parameters()) {
      const clang::QualType target = parameter->getType()->getPointeeType();
      if (!target.isNull() && has_space(target)) {
        facts_.parameter_bits[parameter->getName().str()] =
            value_bits_of(context_, target);
      }
    }
  }

 private:
  void visit(clang::Stmt* statement, Fate fate) {
    if (is_left_alone(statement)) {
      return;
    }
    for (clang::Stmt*& child : statement->children()) {
      if (child != nullptr) {
        const Fate next = fate_of(*child, *statement, fate);
        visit(child, next);
        mark_pointer(child, next);
      }
    }
    if (auto* declarations = dyn_cast<clang::DeclStmt>(statement)) {
      for (clang::Decl* declaration : declarations->decls()) {
        mark_local(dyn_cast<clang::VarDecl>(declaration));
      }
    } else if (auto* index = dyn_cast<clang::CXXOperatorCallExpr>(statement)) {
      mark_index(*index, fate == Fate::address_taken);
    }
  }

  uint64_t size_of(clang::QualType type) const {
    return context_.getTypeSize(type) / 8;
  }

  VariableFacts facts_of(llvm::StringRef name, clang::QualType type) const {
    const clang::QualType element = context_.getBaseElementType(type);
    return {.name = name.str(),
            .size = size_of(type),
            .element_size = std::max<uint64_t>(size_of(element), 1),
            .value_bits = value_bits_of(context_, element)};
  }

  void annotate(clang::Decl& declaration, std::string_view mark,
                VariableFacts facts) {
    declaration.addAttr(clang::AnnotateAttr::CreateImplicit(
        context_,
        std::string(mark) + std::to_string(facts_.add(std::move(facts))),
        nullptr, 0));
  }

  /// A constructor of the user's may leave some members out.
  bool may_lack_value(const clang::VarDecl& variable) const {
    if (!variable.hasInit()) {
      return true;
    }
    const clang::Expr* value = variable.getInit()->IgnoreImplicit();
    if (const auto* made = dyn_cast<clang::CXXConstructExpr>(value)) {
      const clang::CXXConstructorDecl& constructor = *made->getConstructor();
      return made->getNumArgs() == 0
                 ? !made->requiresZeroInitialization()
                 : constructor.isUserProvided() && !is_librarys(constructor);
    }
    return false;
  }

  void mark_local(clang::VarDecl* variable) {
    if (variable == nullptr || variable->getIdentifier() == nullptr ||
        is_librarys(function_) || variable->getType()->isReferenceType() ||
        !variable->getType()->isConstantSizeType()) {
      return;
    }
    if (variable->getType().getAddressSpace() == clang::LangAS::opencl_local) {
      VariableFacts facts = facts_of(variable->getName(), variable->getType());
      facts.role = __rt::Role::threadgroup;
      facts_.add(std::move(facts));
    } else if (variable->hasLocalStorage() && may_lack_value(*variable)) {
      annotate(*variable, local_mark,
               facts_of(variable->getName(), variable->getType()));
    }
  }

  /// The members of its own type that lie right beside it.
  void add_neighbours(const clang::FieldDecl& field,
                      VariableFacts& facts) const {
    bool is_past = false;
    for (const clang::FieldDecl* other : field.getParent()->fields()) {
      if (other == &field) {
        is_past = true;
      } else if (!other->isBitField() &&
                 context_.hasSameType(other->getType(), field.getType())) {
        (is_past ? facts.like_after : facts.like_before) += facts.size;
      } else if (is_past) {
        return;
      } else {
        facts.like_before = 0;
      }
    }
  }

  std::optional<VariableFacts> member_facts(
      const clang::MemberExpr& member) const {
    const auto* field = dyn_cast<clang::FieldDecl>(member.getMemberDecl());
    if (field == nullptr || field->getParent()->isUnion() ||
        field->getType()->isReferenceType()) {
      return std::nullopt;
    }
    VariableFacts facts = facts_of(field->getName(), member.getType());
    facts.value_bits.clear();
    facts.record_size =
        size_of(context_.getCanonicalTagType(field->getParent()));
    if (member.getType()->isArrayType()) {
      facts.role = __rt::Role::array_member;
      // Generated code declares a buffer of any length as an array of one.
      return facts.size > facts.element_size ? std::optional(facts)
                                             : std::nullopt;
    }
    // Kernels step from a member in a buffer to wherever they like.
    const clang::LangAS space = member.getType().getAddressSpace();
    if (facts.size == facts.record_size || is_librarys(*field) ||
        space == clang::LangAS::opencl_global ||
        space == clang::LangAS::opencl_constant) {
      return std::nullopt;
    }
    facts.role = __rt::Role::other_member;
    add_neighbours(*field, facts);
    return facts;
  }

  /// If the lvalue is a local or a member, which no pointer may leave.
  std::optional<VariableFacts> part_facts(const clang::Expr& object) const {
    const clang::QualType type = object.getType();
    if (!type->isObjectType() || type->isIncompleteType()) {
      return std::nullopt;
    }
    if (const auto* member = dyn_cast<clang::MemberExpr>(&object)) {
      return member_facts(*member);
    }
    const auto* name = dyn_cast<clang::DeclRefExpr>(&object);
    const auto* variable =
        name != nullptr ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
    if (variable == nullptr || !variable->hasLocalStorage() ||
        is_librarys(function_) || variable->getIdentifier() == nullptr ||
        (has_space(type) &&
         type.getAddressSpace() != clang::LangAS::opencl_private) ||
        (variable->getType()->isReferenceType() && !type->isArrayType())) {
      return std::nullopt;
    }
    VariableFacts facts = facts_of(variable->getName(), type);
    facts.value_bits.clear();
    return facts;
  }

  void mark_pointer(clang::Stmt*& statement, Fate fate) {
    const auto* decay = dyn_cast<clang::ImplicitCastExpr>(statement);
    const auto* address = dyn_cast<clang::UnaryOperator>(statement);
    const clang::Expr* object = nullptr;
    if (decay != nullptr && fate != Fate::accessed &&
        decay->getCastKind() == clang::CK_ArrayToPointerDecay) {
      object = decay->getSubExpr();
    } else if (address != nullptr && address->getOpcode() == clang::UO_AddrOf &&
               address->getType()->isPointerType()) {
      object = address->getSubExpr();
    } else {
      return;
    }
    if (auto facts = part_facts(*object->IgnoreParenNoopCasts(context_))) {
      const uint64_t size = facts->size;
      statement = marked(part_mark, llvm::cast<clang::Expr>(statement),
                         {facts_.add(std::move(*facts)), size});
    }
  }

  void mark_index(clang::CXXOperatorCallExpr& subscript, bool may_be_end) {
    if (subscript.getOperator() != clang::OO_Subscript ||
        subscript.getNumArgs() != 2 || is_librarys(function_)) {
      return;
    }
    const auto* method =
        llvm::dyn_cast_or_null<clang::CXXMethodDecl>(subscript.getCalleeDecl());
    if (method == nullptr) {
      return;
    }
    // The second argument of each is its extent.
    for (const llvm::StringRef name : {"array", "matrix", "__msl_packed"}) {
      const auto* record = as_library_class(
          context_.getCanonicalTagType(method->getParent()), name);
      if (record == nullptr) {
        continue;
      }
      const uint64_t extent =
          record->getTemplateArgs()[1].getAsIntegral().getZExtValue();
      clang::Expr* index = subscript.getArg(1);
      if (extent > 1) {
        subscript.setArg(
            1, marked(sized(index_mark, index->getType()), index,
                      {extent + (may_be_end ? 1 : 0),
                       uint64_t{name == "__msl_packed" ? u'v' : u'a'}}));
      }
    }
  }

  SourceFacts& facts_;
};

}  // namespace

void mark_variables(clang::Sema& sema, clang::FunctionDecl& function,
                    SourceFacts& facts) {
  VariableMarker(sema, function, facts).run();
}

}  // namespace metalloid::compiler::check
