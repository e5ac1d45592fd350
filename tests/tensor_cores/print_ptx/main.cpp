// print_ptx FILE KERNEL ARCHITECTURE prints the PTX of the likeliest variant.
#include <iostream>

#include "backend/cuda/variants.h"
#include "runtime/state.h"

int main(int count, char** words) {
  using namespace metalloid;
  if (count != 4) {
    std::cerr << "Usage: print_ptx FILE KERNEL ARCHITECTURE\n";
    return 2;
  }
  const Source source = Source::from_file(words[1]);
  const backend::KernelSource kernel =
      detail::Access::state(source)->kernel(words[2]);
  std::cout << kernel.generate(
      {.machine = msl::Job::Machine::cuda,
       .variant = backend::cuda::likeliest_variant(kernel.entry),
       .architecture = std::stoi(words[3])});
}
