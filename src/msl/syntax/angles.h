#pragma once

#include <string>
#include <unordered_map>

#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// Each name that is declared as a template, and whether any of them is a type.
using TemplateNames = std::unordered_map<std::string, bool>;

/// Adds the templates that the nodes declare to `names`, then turns template
/// argument lists into groups. A variable hides a template of its name, but
/// namespaces are not told apart, so what surrounds a `<` has a say too.
/// Throws Fault where that leaves a doubt.
void group_angles(Nodes& nodes, TemplateNames& names);

}  // namespace metalloid::msl
