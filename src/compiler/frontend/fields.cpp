#include "compiler/frontend/fields.h"

#include <clang/AST/RecordLayout.h>

#include "base/format.h"
#include "compiler/frontend/dialect.h"
#include "compiler/frontend/scalar_types.h"

namespace metalloid::compiler {
namespace {

constexpr size_t most_fields = 1024;

class FieldLister {
 public:
  explicit FieldLister(clang::ASTContext& context) : context_(context) {}

  std::vector<msl::Field> fields;

  void add(clang::QualType type, const std::string& name, uint64_t offset) {
    if (const auto* array = context_.getAsConstantArrayType(type)) {
      add_elements(array->getElementType(), array->getZExtSize(), name, offset);
      return;
    }
    if (type->isIncompleteType()) {
      return;
    }
    if (type->isPointerType() || type->isReferenceType()) {
      fields.push_back({name, offset, DType::uint64});
      return;
    }
    if (const auto* choice = type->getAsEnumDecl()) {
      type = choice->getIntegerType();
    }
    const msl::ParameterType scalars = described(context_, type);
    const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
    if (scalars.dtype) {
      fields.push_back({name, offset, *scalars.dtype, scalars.components});
    } else if (record == nullptr || record->isUnion()) {
      fields.push_back({name, offset, DType::uint8, scalars.size_bytes});
    } else if (as_library_class(type, "matrix") != nullptr) {
      add(record->field_begin()->getType(), name, offset);
    } else {
      add_members(*record, name.empty() ? "" : name + ".", offset);
    }
  }

 private:
  void add_elements(clang::QualType type, uint64_t count,
                    const std::string& name, uint64_t offset) {
    const auto size =
        static_cast<uint64_t>(context_.getTypeSizeInChars(type).getQuantity());
    const bool has_names =
        !described(context_, context_.getBaseElementType(type)).dtype &&
        type->isRecordType() && as_library_class(type, "matrix") == nullptr;
    const size_t first = fields.size();
    for (uint64_t index = 0; index < count && fields.size() <= most_fields;
         ++index) {
      add(type, has_names ? formatted("{}[{}]", name, index) : name,
          offset + index * size);
      if (fields.size() == first) {
        return;
      }
      msl::Field& last = fields.back();
      if (index == 0 && !has_names &&
          last.count * size_bytes(last.dtype) == size) {
        last.count *= count;
        return;
      }
    }
  }

  void add_members(const clang::CXXRecordDecl& record,
                   const std::string& prefix, uint64_t offset) {
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
    for (const clang::CXXBaseSpecifier& base : record.bases()) {
      const clang::CXXRecordDecl* part = base.getType()->getAsCXXRecordDecl();
      add_members(*part, prefix,
                  offset + layout.getBaseClassOffset(part).getQuantity());
    }
    for (const clang::FieldDecl* member : record.fields()) {
      if (fields.size() > most_fields) {
        return;
      }
      const uint64_t at =
          offset + layout.getFieldOffset(member->getFieldIndex()) / 8;
      const std::string name =
          prefix +
          (member->getName().empty() ? "(unnamed)" : member->getNameAsString());
      if (!member->isBitField()) {
        add(member->getType(), name, at);
        continue;
      }
      const uint64_t size = described(context_, member->getType()).size_bytes;
      if (fields.empty() || fields.back().offset_bytes != at / size * size) {
        fields.push_back({name, at / size * size, DType::uint8, size});
      }
    }
  }

  clang::ASTContext& context_;
};

}  // namespace

std::vector<msl::Field> fields_of(clang::ASTContext& context,
                                  clang::QualType type) {
  if (!type->isRecordType() || described(context, type).dtype) {
    return {};
  }
  FieldLister lister(context);
  lister.add(type, type->isUnionType() ? "(unnamed)" : "", 0);
  if (lister.fields.size() > most_fields) {
    lister.fields.clear();
  }
  return std::move(lister.fields);
}

}  // namespace metalloid::compiler
