#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "metalloid/argument.h"

namespace metalloid::detail {

/// 0 for a type that is no integer.
uint64_t largest_integer(DType dtype);

/// Stores a number as one of MSL's scalars, rounding to nearest even. False if
/// the type cannot hold it: an integer type needs a whole number in its range,
/// and a finite number must stay finite.
bool store_number(const Number& number, DType dtype, std::byte* destination);

std::string describe_number(const Number& number);

/// "whole numbers from 0 to 255".
std::string describe_range(DType dtype);

}  // namespace metalloid::detail
