#pragma once

#include <string>
#include <vector>

namespace metalloid::bench {

/// The seconds from OpenCL source text to PoCL's finished `y = a * x + y`. Its
/// context and buffers are made beforehand. It throws if PoCL is not installed.
double first_pocl_kernel(const std::string& source, std::vector<float>& y,
                         std::vector<float> x, float a);

}  // namespace metalloid::bench
