#include "metalloid/version.h"

namespace metalloid {

std::string_view version() { return METALLOID_VERSION; }

}  // namespace metalloid
