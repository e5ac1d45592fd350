#include "compiler/frontend/function_constants.h"

#include <clang/AST/ExprCXX.h>
#include <clang/Sema/Sema.h>

#include "base/format.h"
#include "base/numbers.h"
#include "compiler/frontend/respelling.h"
#include "compiler/frontend/scalar_types.h"

namespace metalloid::compiler {
namespace {

clang::Expr* literal_of(clang::ASTContext& context, clang::QualType type,
                        uint64_t bits, clang::SourceLocation location) {
  if (type->isBooleanType()) {
    return clang::CXXBoolLiteralExpr::Create(context, bits != 0, type,
                                             location);
  }
  const llvm::APInt word(context.getTypeSize(type), bits);
  if (type->isRealFloatingType()) {
    return clang::FloatingLiteral::Create(
        context, llvm::APFloat(context.getFloatTypeSemantics(type), word), true,
        type, location);
  }
  return clang::IntegerLiteral::Create(context, word, type, location);
}

/// The bits of each component.
std::vector<uint64_t> stored(const msl::FunctionConstant& constant,
                             const Numbers& numbers) {
  const std::string type = formatted(
      "{}{}", msl_name_of(constant.dtype),
      constant.components == 1 ? "" : std::to_string(constant.components));
  if (numbers.size() != constant.components) {
    throw ArgumentError(
        formatted("[compile] Function constant '{}' is a {}, and was given {} "
                  "numbers. Give it {}.",
                  constant.name, type, numbers.size(), constant.components),
        numbers.size(), constant.components);
  }
  std::vector<uint64_t> words(numbers.size());
  for (size_t index = 0; index < numbers.size(); ++index) {
    if (!detail::store_number(numbers[index], constant.dtype,
                              reinterpret_cast<std::byte*>(&words[index]))) {
      throw ArgumentError(formatted(
          "[compile] Function constant '{}' is a {}, which cannot hold {}. "
          "Give it a value that fits, or widen its type.",
          constant.name, type, detail::describe_number(numbers[index])));
    }
  }
  return words;
}

}  // namespace

clang::Expr* FunctionConstants::declare(clang::Sema& sema,
                                        clang::VarDecl& variable) {
  clang::ASTContext& context = sema.Context;
  const clang::SourceLocation location = variable.getLocation();
  const clang::AnnotateAttr& attribute =
      *attribute_of(variable, "function_constant");
  clang::QualType scalar = variable.getType().getUnqualifiedType();
  const auto* vector = scalar->getAs<clang::VectorType>();
  scalar = vector != nullptr ? vector->getElementType() : scalar;
  const auto index =
      attribute.args_size() == 1 && !variable.isTemplated()
          ? (*attribute.args_begin())->getIntegerConstantExpr(context)
          : std::nullopt;
  if (!index || index->isNegative() || !scalar->isBuiltinType() ||
      !scalar->isArithmeticType()) {
    report_error(sema.Diags, location,
                 "a function constant is a scalar or vector with an index, as "
                 "in 'constant int n [[function_constant(0)]]'");
    return nullptr;
  }
  const msl::ParameterType type = described(context, variable.getType());
  Declared& declared = declared_[&variable];
  declared.constant = {variable.getNameAsString(),
                       static_cast<uint32_t>(index->getZExtValue()),
                       *type.dtype, type.components};
  auto given = values_.find(declared.constant.name);
  if (given == values_.end()) {
    given = values_.find(std::to_string(declared.constant.index));
  }
  declared.has_value = given != values_.end();
  std::vector<uint64_t> words(type.components);
  try {
    words =
        declared.has_value ? stored(declared.constant, given->second) : words;
  } catch (const ArgumentError& error) {
    misfit_ = error;
  }
  llvm::SmallVector<clang::Expr*> components;
  for (const uint64_t bits : words) {
    components.push_back(
        literal_of(context, scalar.getCanonicalType(), bits, location));
  }
  return vector == nullptr
             ? components[0]
             : sema.BuildInitList(location, components, location).get();
}

clang::Expr* FunctionConstants::answer_query(clang::Sema& sema,
                                             clang::Expr& call,
                                             const clang::VarDecl& variable) {
  clang::Expr* answer =
      literal_of(sema.Context, sema.Context.BoolTy,
                 declared_[&variable].has_value ? 1 : 0, call.getExprLoc());
  queries_[answer] = &variable;
  return answer;
}

std::vector<msl::FunctionConstant> FunctionConstants::all() const {
  std::vector<msl::FunctionConstant> constants;
  for (const auto& [variable, declared] : declared_) {
    constants.push_back(declared.constant);
  }
  return constants;
}

void FunctionConstants::check_values() const {
  if (misfit_) {
    throw ArgumentError(*misfit_);
  }
  std::vector<std::string> keys;
  std::string names;
  for (const msl::FunctionConstant& constant : all()) {
    keys.insert(keys.end(), {constant.name, std::to_string(constant.index)});
    names += formatted("{}'{}'", names.empty() ? "" : ", ", constant.name);
  }
  for (const auto& [key, value] : values_) {
    if (!llvm::is_contained(keys, key)) {
      throw ArgumentError(formatted(
          "[compile] The source has no function constant '{}'. It declares {}.",
          key, names.empty() ? "none" : names));
    }
  }
}

void FunctionConstants::check_reads(const Variables& read,
                                    const Variables& queried) const {
  std::string missing;
  for (const auto& [variable, declared] : declared_) {
    if (!declared.has_value && read.contains(variable) &&
        !queried.contains(variable)) {
      missing += formatted(
          "{}'{}' ({})", missing.empty() ? "" : ", ", declared.constant.name,
          place_of(variable->getASTContext().getSourceManager(),
                   variable->getLocation()));
    }
  }
  if (!missing.empty()) {
    throw ArgumentError(
        formatted("[compile] The kernel needs a value for function constant "
                  "{}. Give one in the constants, by name or by index.",
                  missing));
  }
}

}  // namespace metalloid::compiler
