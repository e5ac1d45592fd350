#pragma once

namespace metalloid::fuzz {

/// Makes a folder with a few headers, for `#include` to find. Returns the name
/// to give a source so that it is beside them.
const char* make_sandbox();

/// While one lives, `#include` finds no file outside that folder.
struct Confinement {
  Confinement();
  ~Confinement();
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
};

}  // namespace metalloid::fuzz
