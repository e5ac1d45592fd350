#pragma once

#include "msl/loops/body.h"

namespace metalloid::msl::loops {

/// Clears `is_uniform` wherever threads are not proved to agree. Throws
/// Obstacle if that leaves a barrier or a definition in doubt.
void find_uniformity(Body& body);

/// The names that a step brings into its block.
std::vector<std::string> names_declared_by(const Step& step);

/// Adds every identifier in the statement.
void add_names(const Statement& statement, NameSet& names);

}  // namespace metalloid::msl::loops
