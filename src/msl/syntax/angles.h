#pragma once

#include <string>
#include <unordered_map>

#include "msl/syntax/tree.h"

namespace metalloid::msl {

/// Each name that is declared as a template, and whether any of them is a type.
using TemplateNames = std::unordered_map<std::string, bool>;

/// Adds the templates that the nodes declare to `names`, then turns template
/// argument lists into groups. Names have no scope here, so what surrounds a
/// `<` has a say too. A wrong guess does not change the text that is written.
void group_angles(Nodes& nodes, TemplateNames& names);

}  // namespace metalloid::msl
