#include "msl/syntax/nesting.h"

#include "base/format.h"
#include "msl/syntax/tree.h"

namespace metalloid::msl {
namespace {

constexpr int max_nesting_levels = 1200;

thread_local int nesting_levels = 0;

}  // namespace

NestingLevel::NestingLevel(Location location) {
  if (nesting_levels == max_nesting_levels) {
    throw Fault{location,
                formatted("statements and expressions are nested more than {} "
                          "levels deep. Move the inner ones into a function, "
                          "or use a switch",
                          max_nesting_levels)};
  }
  ++nesting_levels;
}

NestingLevel::~NestingLevel() { --nesting_levels; }

}  // namespace metalloid::msl
