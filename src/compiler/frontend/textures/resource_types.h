#pragma once

#include <clang/AST/ASTContext.h>

#include "compiler/frontend/unit.h"
#include "compiler/resources.h"

namespace metalloid::compiler {

bool is_sampler_type(clang::QualType type);

/// Whether it is a texture or a sampler, or has one as an element or a member.
bool holds_resources(clang::QualType type);

/// Fails at a parameter that has textures or samplers within it or behind it.
void refuse_held_resources(Unit& unit, const clang::FunctionDecl& kernel);

/// False, with nothing changed, unless the type is a texture or a sampler.
bool describe_resource(clang::ASTContext& context, clang::QualType type,
                       msl::EntryParameter& parameter);

/// Adds the hidden parameter of each texture.
void append_layouts(msl::Entry& entry);

}  // namespace metalloid::compiler
