#include "compiler/check/source/value_bits.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>
#include <llvm/ADT/BitVector.h>
#include <llvm/Support/Regex.h>

namespace metalloid::compiler::check {
namespace {

constexpr uint64_t max_type_bits = uint64_t{8} << 20;

/// Records that the host shares often spell their padding out.
bool is_filler(const clang::FieldDecl& field) {
  static const llvm::Regex names("^_*(pad|padding|reserved|unused)[_0-9]*$",
                                 llvm::Regex::IgnoreCase);
  return field.isUnnamedBitField() || names.match(field.getName());
}

class BitPainter {
 public:
  explicit BitPainter(const clang::ASTContext& context) : context_(context) {}

  llvm::BitVector bits_of(clang::QualType type) const {
    llvm::BitVector bits(static_cast<unsigned>(context_.getTypeSize(type)));
    if (const auto* array = context_.getAsConstantArrayType(type)) {
      const llvm::BitVector element = bits_of(array->getElementType());
      for (uint64_t index = 0; index < array->getZExtSize(); ++index) {
        paint(bits, element, index * element.size());
      }
    } else if (const auto* vector = type->getAs<clang::VectorType>()) {
      const uint64_t size = vector->getNumElements() *
                            context_.getTypeSize(vector->getElementType());
      bits.set(0, static_cast<unsigned>(std::min<uint64_t>(size, bits.size())));
    } else if (const auto* record = type->getAsCXXRecordDecl()) {
      paint_record(bits, *record);
    } else {
      bits.set();
    }
    return bits;
  }

 private:
  static void paint(llvm::BitVector& whole, const llvm::BitVector& part,
                    uint64_t offset) {
    for (const unsigned bit : part.set_bits()) {
      whole.set(static_cast<unsigned>(offset + bit));
    }
  }

  void paint_record(llvm::BitVector& bits,
                    const clang::CXXRecordDecl& record) const {
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
    for (const clang::CXXBaseSpecifier& base : record.bases()) {
      paint(bits, bits_of(base.getType()),
            static_cast<uint64_t>(context_.toBits(layout.getBaseClassOffset(
                base.getType()->getAsCXXRecordDecl()))));
    }
    for (const clang::FieldDecl* field : record.fields()) {
      if (is_filler(*field) || field->getType()->isIncompleteArrayType()) {
        continue;
      }
      const llvm::BitVector own =
          field->isBitField() ? llvm::BitVector(field->getBitWidthValue(), true)
          : field->getType()->isReferenceType() ? llvm::BitVector(64, true)
                                                : bits_of(field->getType());
      if (record.isUnion() && field->getFieldIndex() != 0) {
        bits &= own;
      } else {
        paint(bits, own, layout.getFieldOffset(field->getFieldIndex()));
      }
    }
  }

  const clang::ASTContext& context_;
};

}  // namespace

std::string value_bits_of(const clang::ASTContext& context,
                          clang::QualType type) {
  if (type->isIncompleteType() || !type->isObjectType() ||
      context.getTypeSize(type) > max_type_bits) {
    return {};
  }
  const llvm::BitVector bits = BitPainter(context).bits_of(type);
  if (bits.all()) {
    return {};
  }
  std::string bytes(bits.size() / 8, '\0');
  for (const unsigned bit : bits.set_bits()) {
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] | 1 << bit % 8);
  }
  return bytes;
}

}  // namespace metalloid::compiler::check
