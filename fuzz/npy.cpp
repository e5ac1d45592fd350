// Any bytes are refused, or give an array that survives saving and reading.
#include "cli/npy.h"

#include <optional>
#include <sstream>

#include "fuzz/harness.h"
#include "metalloid/error.h"

namespace metalloid::fuzz {
namespace {

/// Cannot seek, so the reader does not know how much is left.
struct Pipe : std::streambuf {
  explicit Pipe(std::string& bytes) {
    setg(bytes.data(), bytes.data(), bytes.data() + bytes.size());
  }
};

std::optional<cli::NpyArray> read(std::streambuf&& buffer) {
  std::istream stream(&buffer);
  try {
    return cli::read_npy(stream, "input.npy");
  } catch (const ArgumentError&) {
    return std::nullopt;
  }
}

}  // namespace

void set_up() {}

void try_input(std::string_view bytes) {
  const auto array = read(std::stringbuf(std::string(bytes)));
  if (!array) {
    return;
  }
  uint64_t size_bytes = array->header.item_size_bytes;
  for (const uint64_t length : array->header.shape) {
    size_bytes *= length;
  }
  require(array->data.size() == size_bytes, "the data fills the shape");

  std::string saved = cli::npy_preamble(array->header);
  saved.append(reinterpret_cast<const char*>(array->data.data()), size_bytes);
  const auto again = read(Pipe(saved));
  require(again && again->data == array->data &&
              again->header.shape == array->header.shape &&
              again->header.dtype == array->header.dtype &&
              again->header.description == array->header.description,
          "a saved array reads back the same");
}

}  // namespace metalloid::fuzz
