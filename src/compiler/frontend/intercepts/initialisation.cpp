// A vector is constructed from any mix of scalars and vectors, and converted by
// value, where Clang would keep its bits. A struct is initialised in and from
// any address space, as if it had a constructor for each.
#include <clang/AST/ExprCXX.h>
#include <clang/Sema/Initialization.h>

#include "compiler/frontend/dialect.h"
#include "compiler/frontend/intercepts/record_copies.h"

using namespace clang;

extern "C" {
void original_InitializationSequence(InitializationSequence*, Sema&,
                                     const InitializedEntity&,
                                     const InitializationKind&, MultiExprArg,
                                     bool, bool);
ExprResult original_Perform(InitializationSequence*, Sema&,
                            const InitializedEntity&, const InitializationKind&,
                            MultiExprArg, QualType*);
ExprResult original_PerformCopyInitialization(Sema*, const InitializedEntity&,
                                              SourceLocation, ExprResult, bool,
                                              bool);
bool original_CanPerformAggregateInitialization(Sema*, const InitializedEntity&,
                                                InitListExpr*);
bool original_isAggregateType(const Type*);
}

namespace metalloid::compiler {

// An explicit instantiation may name a private member.
QualType InitializedEntity::* entity_type_member();
template <QualType InitializedEntity::* member>
struct EntityTypeAccess {
  friend QualType InitializedEntity::* entity_type_member() { return member; }
};
template struct EntityTypeAccess<&InitializedEntity::Type>;

namespace {

/// An initialisation as Clang is to see it.
class Initialisation {
 public:
  Initialisation(Sema& sema, const InitializedEntity& given,
                 const InitializationKind& kind, MultiExprArg arguments)
      : entity(given), sema_(sema), kind_(kind), given_(arguments) {
    const QualType type = given.getType();
    if (type.isNull() || type->isDependentType() ||
        Expr::hasAnyTypeDependentArguments(arguments)) {
      return;
    }
    list_ =
        arguments.size() == 1 ? dyn_cast<InitListExpr>(arguments[0]) : nullptr;
    if (type->isExtVectorType()) {
      only = vector_argument(type);
    } else if (sema.Context.getBaseElementType(type)->isRecordType()) {
      only = record_argument(type);
    } else {
      only = scalar_argument(type);
    }
    if (only == nullptr && list_ != nullptr) {
      only = mended_list(type.getNonReferenceType());
    }
  }

  MultiExprArg arguments() {
    return only != nullptr ? MultiExprArg(only) : given_;
  }

  InitializedEntity entity;

  /// What replaces the arguments, if anything does.
  Expr* only = nullptr;

 private:
  bool is_direct() const {
    return list_ == nullptr && !given_.empty() &&
           kind_.getKind() == InitializationKind::IK_Direct;
  }

  Expr* in_braces(Expr* element) {
    return element == nullptr
               ? nullptr
               : sema_
                     .BuildInitList(list_->getLBraceLoc(), element,
                                    list_->getRBraceLoc())
                     .get();
  }

  /// Clang initialises the parts of an aggregate where no intercept sees it.
  Expr* mended_list(QualType type) {
    SmallVector<Expr*> elements(list_->inits());
    if (type->isExtVectorType()) {
      return vector_argument(type);
    }
    if (is_aggregate(type)) {
      size_t next = 0;
      mend_parts(type, elements, next);
    }
    return llvm::equal(elements, list_->inits())
               ? nullptr
               : sema_
                     .BuildInitList(list_->getLBraceLoc(), elements,
                                    list_->getRBraceLoc())
                     .get();
  }

  bool is_aggregate(QualType type) {
    return type->isArrayType() ||
           (type->isRecordType() &&
            sema_.isCompleteType(kind_.getLocation(), type) &&
            type->isAggregateType());
  }

  Expr* mended_element(QualType type, Expr* element) {
    if (type->isReferenceType()) {
      return element;
    }
    const InitializationKind copy =
        InitializationKind::CreateCopy(element->getBeginLoc(), {});
    const Initialisation part(
        sema_, InitializedEntity::InitializeTemporary(type), copy, element);
    return part.only != nullptr ? part.only : element;
  }

  /// A part takes one element, or as many as it has where braces are left out.
  void mend_part(QualType type, MutableArrayRef<Expr*> elements, size_t& next) {
    if (next >= elements.size()) {
      return;
    }
    Expr*& element = elements[next];
    const QualType given = element->getType();
    const bool is_whole =
        isa<InitListExpr, StringLiteral>(element) || !is_aggregate(type) ||
        (given->isRecordType() && type->isRecordType() &&
         (sema_.Context.hasSameUnqualifiedType(given, type) ||
          sema_.IsDerivedFrom(element->getExprLoc(), given, type)));
    if (is_whole) {
      element = mended_element(type, element);
      ++next;
    } else {
      const size_t first = next;
      mend_parts(type, elements, next);
      next = std::max(next, first + 1);
    }
  }

  void mend_designated(QualType type, DesignatedInitExpr& element) {
    for (const auto& designator : element.designators()) {
      const auto* record = type->getAsCXXRecordDecl();
      const auto* field = designator.isFieldDesignator() && record != nullptr
                              ? record->lookup(designator.getFieldName())
                                    .find_first<ValueDecl>()
                              : nullptr;
      const ArrayType* array = sema_.Context.getAsArrayType(type);
      if (field == nullptr && array == nullptr) {
        return;
      }
      type = field != nullptr ? field->getType() : array->getElementType();
    }
    element.setInit(mended_element(type, element.getInit()));
  }

  void mend_parts(QualType type, MutableArrayRef<Expr*> elements,
                  size_t& next) {
    if (llvm::any_of(elements, llvm::IsaPred<DesignatedInitExpr>)) {
      for (Expr* element : elements) {
        if (auto* designated = dyn_cast<DesignatedInitExpr>(element)) {
          mend_designated(type, *designated);
        }
      }
      return;
    }
    if (const ArrayType* array = sema_.Context.getAsArrayType(type)) {
      const auto* bounded = dyn_cast<ConstantArrayType>(array);
      const uint64_t count =
          bounded != nullptr ? bounded->getZExtSize() : elements.size();
      for (uint64_t index = 0; index < count && next < elements.size();
           ++index) {
        mend_part(array->getElementType(), elements, next);
      }
      return;
    }
    const CXXRecordDecl& record = *type->getAsCXXRecordDecl();
    for (const CXXBaseSpecifier& base : record.bases()) {
      mend_part(base.getType(), elements, next);
    }
    for (const FieldDecl* field : record.fields()) {
      if (!field->isUnnamedBitField()) {
        mend_part(field->getType(), elements, next);
      }
      if (record.isUnion()) {
        break;
      }
    }
  }

  bool has_components(const Expr* part) const {
    return !part->getType().isNull() &&
           (part->getType()->isVectorType() ||
            !unpacked_type(sema_.Context, part->getType()).isNull());
  }

  Expr* vector_argument(QualType type) {
    if (list_ != nullptr) {
      SmallVector<Expr*> parts(list_->inits());
      const bool has_vectors = llvm::any_of(
          parts, [&](const Expr* part) { return has_components(part); });
      const bool is_copy =
          parts.size() == 1 && has_vectors &&
          sema_.Context.hasSameUnqualifiedType(parts[0]->getType(), type);
      return has_vectors && !is_copy
                 ? in_braces(
                       make_vector(sema_, type, parts, kind_.getLocation()))
                 : nullptr;
    }
    if (!is_direct()) {
      return nullptr;
    }
    const QualType from = given_[0]->getType();
    const bool is_built_in =
        given_.size() == 1 &&
        (sema_.Context.hasSameUnqualifiedType(from, type) ||
         (from->isBuiltinType() && !are_rival_halves(from, type)));
    return is_built_in ? nullptr
                       : make_vector(sema_, type, given_, kind_.getLocation());
  }

  /// Clang has no conversion between a half and a bfloat.
  static bool are_rival_halves(QualType from, QualType to) {
    if (const auto* vector = to->getAs<VectorType>()) {
      to = vector->getElementType();
    }
    return (from->isFloat16Type() && to->isBFloat16Type()) ||
           (from->isBFloat16Type() && to->isFloat16Type());
  }

  Expr* scalar_argument(QualType type) {
    if (!is_direct() || given_.size() != 1 ||
        !are_rival_halves(given_[0]->getType(), type)) {
      return nullptr;
    }
    return sema_
        .ImpCastExprToType(sema_.DefaultLvalueConversion(given_[0]).get(),
                           sema_.Context.FloatTy, CK_FloatingCast)
        .get();
  }

  bool has_constructor_for_space(QualType type) {
    CXXRecordDecl* record =
        type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    const bool is_copy =
        !given_.empty() &&
        (type->isArrayType() || given_[0]->getType().isNull() ||
         sema_.Context.hasSameUnqualifiedType(type, given_[0]->getType()));
    if (record == nullptr || !record->hasDefinition() || is_copy) {
      return false;
    }
    return llvm::any_of(sema_.LookupConstructors(record), [&](NamedDecl* each) {
      const auto* method =
          dyn_cast_or_null<CXXMethodDecl>(each->getAsFunction());
      return method != nullptr &&
             method->getMethodQualifiers().getAddressSpace() ==
                 type.getAddressSpace() &&
             method->getMinRequiredArguments() <= given_.size() &&
             (given_.empty() || method->getNumParams() != 0);
    });
  }

  Expr* record_argument(QualType type) {
    if (has_space(type) && !has_constructor_for_space(type)) {
      entity.*entity_type_member() =
          sema_.Context.removeAddrSpaceQualType(type);
    }
    if (list_ != nullptr) {
      return list_->getNumInits() == 1 &&
                     is_copied_implicitly(sema_, type, *list_->getInit(0))
                 ? in_braces(without_space(sema_, list_->getInit(0)))
                 : nullptr;
    }
    return given_.size() == 1 && is_copied_implicitly(sema_, type, *given_[0])
               ? without_space(sema_, given_[0])
               : nullptr;
  }

  Sema& sema_;
  const InitializationKind& kind_;
  MultiExprArg given_;
  InitListExpr* list_ = nullptr;
};

}  // namespace
}  // namespace metalloid::compiler

#define METALLOID_QUOTED(text) #text
#define METALLOID_LABEL(prefix, symbol) METALLOID_QUOTED(prefix) symbol

// A constructor cannot hand its work to a function, so this one stands in.
void construct_sequence(
    InitializationSequence*, Sema&, const InitializedEntity&,
    const InitializationKind&, MultiExprArg, bool,
    bool) __asm__(METALLOID_LABEL(__USER_LABEL_PREFIX__,
                                  "_ZN5clang22InitializationSequenceC1ERNS_"
                                  "4SemaERKNS_"
                                  "17InitializedEntityERKNS_"
                                  "18InitializationKindEN4llvm15MutableArrayRef"
                                  "IP"
                                  "NS_4ExprEEEbb"));

void construct_sequence(InitializationSequence* sequence, Sema& sema,
                        const InitializedEntity& entity,
                        const InitializationKind& kind, MultiExprArg arguments,
                        bool is_top_level, bool refuses_unavailable) {
  metalloid::compiler::Initialisation mended(sema, entity, kind, arguments);
  // In place, since the calls of Perform in its own file are not intercepted.
  if (mended.only != nullptr && arguments.size() == 1) {
    arguments[0] = mended.only;
  }
  original_InitializationSequence(sequence, sema, mended.entity, kind,
                                  mended.arguments(), is_top_level,
                                  refuses_unavailable);
  // Only a constant float becomes a bfloat with no cast.
  if (kind.getKind() == InitializationKind::IK_Copy && arguments.size() == 1 &&
      !entity.getType().isNull() && entity.getType()->isBFloat16Type() &&
      !arguments[0]->getType().isNull() &&
      arguments[0]->getType()->isSpecificBuiltinType(BuiltinType::Float) &&
      !arguments[0]->isValueDependent() &&
      !arguments[0]->isEvaluatable(sema.Context)) {
    sequence->SetFailed(InitializationSequence::FK_ConversionFailed);
  }
}

ExprResult InitializationSequence::Perform(Sema& S,
                                           const InitializedEntity& Entity,
                                           const InitializationKind& Kind,
                                           MultiExprArg Args,
                                           QualType* ResultType) {
  using metalloid::compiler::has_space;
  metalloid::compiler::Initialisation mended(S, Entity, Kind, Args);
  const QualType before = ResultType != nullptr ? *ResultType : QualType();
  const ExprResult result = original_Perform(this, S, mended.entity, Kind,
                                             mended.arguments(), ResultType);
  if (result.isUnset() && !Args.empty()) {
    return ExprError();
  }
  if (has_space(before) && !has_space(*ResultType)) {
    *ResultType =
        S.Context.getAddrSpaceQualType(*ResultType, before.getAddressSpace());
  }
  return result;
}

ExprResult Sema::PerformCopyInitialization(const InitializedEntity& Entity,
                                           SourceLocation EqualLoc,
                                           ExprResult Init,
                                           bool TopLevelOfInitList,
                                           bool AllowExplicit) {
  if (!Init.isUsable()) {
    return ExprError();
  }
  Expr* given = Init.get();
  const auto kind = InitializationKind::CreateCopy(given->getBeginLoc(), {});
  metalloid::compiler::Initialisation mended(*this, Entity, kind, given);
  return original_PerformCopyInitialization(this, mended.entity, EqualLoc,
                                            mended.arguments()[0],
                                            TopLevelOfInitList, AllowExplicit);
}

bool Sema::CanPerformAggregateInitializationForOverloadResolution(
    const InitializedEntity& Entity, InitListExpr* From) {
  Expr* given = From;
  const auto kind = InitializationKind::CreateCopy(given->getBeginLoc(), {});
  metalloid::compiler::Initialisation mended(*this, Entity, kind, given);
  return original_CanPerformAggregateInitialization(
      this, mended.entity, cast<InitListExpr>(mended.arguments()[0]));
}

// So that `f({x, y, z})` can pass a vector.
bool Type::isAggregateType() const {
  return isExtVectorType() || original_isAggregateType(this);
}
