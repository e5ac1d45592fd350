// Joins the products in the PTX on standard input, for the tests in Python.
#include <iostream>
#include <iterator>

#include "backend/cuda/fusion.h"

int main() {
  namespace cuda = metalloid::backend::cuda;
  const std::string ptx(std::istreambuf_iterator<char>(std::cin), {});
  std::vector<cuda::PtxStatement> statements = cuda::read_ptx(ptx);
  cuda::fuse_products(statements);
  std::cout << cuda::write_ptx(statements);
}
