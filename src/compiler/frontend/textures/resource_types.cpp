#include "compiler/frontend/textures/resource_types.h"

#include "base/format.h"
#include "compiler/frontend/scalar_types.h"

namespace metalloid::compiler {
namespace {

using msl::Resource;

std::optional<Resource> resource_in(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr ||
      !record->getASTContext().getSourceManager().isInSystemHeader(
          record->getLocation())) {
    return std::nullopt;
  }
  const auto* found =
      llvm::find(msl::resource_classes, "metal::" + record->getName().str());
  if (found == msl::resource_classes.end()) {
    return std::nullopt;
  }
  return static_cast<Resource>(found - msl::resource_classes.begin());
}

void make_host_value(msl::EntryParameter& parameter, uint64_t size_bytes) {
  parameter.type.is_const = true;
  parameter.type.size_bytes = size_bytes;
  parameter.type.alignment_bytes = 8;
  parameter.space = msl::AddressSpace::constant;
  parameter.is_reference = true;
}

}  // namespace

bool is_sampler_type(clang::QualType type) {
  return resource_in(type) == Resource::sampler;
}

bool holds_resources(clang::QualType type) {
  const clang::QualType element(type->getBaseElementTypeUnsafe(), 0);
  const clang::CXXRecordDecl* record = element->getAsCXXRecordDecl();
  if (resource_in(element)) {
    return true;
  }
  if (record == nullptr || !record->hasDefinition()) {
    return false;
  }
  return llvm::any_of(record->fields(),
                      [](const clang::FieldDecl* field) {
                        return holds_resources(field->getType());
                      }) ||
         llvm::any_of(record->bases(), [](const clang::CXXBaseSpecifier& base) {
           return holds_resources(base.getType());
         });
}

void refuse_held_resources(Unit& unit, const clang::FunctionDecl& kernel) {
  for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
    const clang::QualType type = parameter->getType();
    const clang::QualType referent = type->getPointeeType();
    if (!resource_in(type) &&
        holds_resources(referent.isNull() ? type : referent)) {
      unit.fail(parameter->getLocation(),
                formatted("'{}': Metalloid does not support textures and "
                          "samplers in arrays or argument buffers. Make each "
                          "a parameter of its own, passed by value",
                          parameter->getNameAsString()));
    }
  }
}

bool describe_resource(clang::ASTContext& context, clang::QualType type,
                       msl::EntryParameter& parameter) {
  const std::optional<Resource> resource = resource_in(type);
  if (!resource) {
    return false;
  }
  if (resource == Resource::sampler) {
    make_resource(parameter, *resource);
    make_host_value(parameter, sizeof(uint64_t));
    return true;
  }
  const clang::TemplateArgumentList& arguments =
      llvm::cast<clang::ClassTemplateSpecializationDecl>(
          type->getAsCXXRecordDecl())
          ->getTemplateArgs();
  make_resource(parameter, *resource,
                described(context, arguments[0].getAsType())
                    .dtype.value_or(DType::float32));
  constexpr int access_write = 2;
  parameter.type.is_const = arguments[1].getAsIntegral() < access_write;
  parameter.space = msl::AddressSpace::device;
  return true;
}

void append_layouts(msl::Entry& entry) {
  const size_t declared = entry.parameters.size();
  for (size_t position = 0; position < declared; ++position) {
    const msl::EntryParameter& texture = entry.parameters[position];
    if (!is_texture(texture)) {
      continue;
    }
    msl::EntryParameter layout = {
        .name = texture.name + ".layout",
        .declaration = texture.declaration,
        .place = texture.place,
        .type = {.is_enabled = texture.type.is_enabled}};
    make_resource(layout, Resource::layout);
    make_host_value(layout, sizeof(__rt::TextureLayout));
    entry.parameters.push_back(std::move(layout));
  }
}

}  // namespace metalloid::compiler
