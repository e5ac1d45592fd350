#pragma once

#include <vector>

#include "backend/cuda/ptx.h"

namespace metalloid::backend::cuda {

/// A product of 8x8 matrices fills a quarter of the tensor cores' best
/// instruction, m16n8k16. Where control runs straight, this joins two products
/// that add to the same sums, then two that have the same right operand. It
/// also drops transpositions that undo each other, and makes others part of
/// their load. False if it changed nothing.
bool fuse_products(std::vector<PtxStatement>& statements);

}  // namespace metalloid::backend::cuda
