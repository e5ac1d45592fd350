#pragma once

#include <string>
#include <string_view>

namespace metalloid::msl {

/// The compiler program that belongs to this library.
struct Installation {
  std::string program;

  /// Differs whenever the program, its standard library or its LLVM does.
  std::string identity;
};

/// Runs nothing. If there is no such program, a DeviceError says where it was
/// looked for.
const Installation& installation();

/// A hash, taken at build time, of the headers that both sides share. The
/// identity of a program that this library can use starts with it.
std::string_view protocol_identity();

}  // namespace metalloid::msl
