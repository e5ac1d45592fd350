#include "support/rows.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "support/data.h"

namespace metalloid::test {
namespace {

/// Calls `visit(first_row, piece, bytes)` for every piece of the array, from
/// all host threads. `bytes` is the thread's buffer, of the piece's size.
void for_each_piece(const Array& array, uint64_t width,
                    const std::function<void(uint64_t, const Array&,
                                             std::span<std::byte>)>& visit) {
  const uint64_t rows = array.size() / width;
  const uint64_t step = std::max<uint64_t>(1, (1 << 20) / width);
  std::atomic<uint64_t> next = 0;
  const auto work = [&] {
    std::vector<std::byte> bytes;
    for (uint64_t first = 0; (first = next.fetch_add(step)) < rows;) {
      const Array piece = array.view({std::min(step, rows - first) * width},
                                     {1}, static_cast<int64_t>(first * width));
      bytes.resize(piece.size_bytes());
      visit(first, piece, bytes);
    }
  };
  std::vector<std::future<void>> workers(
      std::max(1U, std::thread::hardware_concurrency()));
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, work);
  }
  for (auto& worker : workers) {
    worker.get();
  }
}

/// Turns the elements of a floating array into floats.
class Decoder {
 public:
  explicit Decoder(DType dtype) {
    for (uint32_t bits = 0; dtype != DType::float32 && bits < 65536; ++bits) {
      table_.push_back(dtype == DType::float16 ? from_half(bits)
                                               : from_bfloat(bits));
    }
  }

  float at(const std::byte* bytes, uint64_t index) const {
    if (table_.empty()) {
      float value = 0;
      std::memcpy(&value, bytes + index * 4, 4);
      return value;
    }
    uint16_t bits = 0;
    std::memcpy(&bits, bytes + index * 2, 2);
    return table_[bits];
  }

 private:
  std::vector<float> table_;
};

}  // namespace

Array hashed_rows(const Device& device, RowTable table, uint64_t rows,
                  DType dtype) {
  const auto encoded = upload_as(device, table.values, dtype)
                           .reinterpret(DType::uint8)
                           .to_vector<std::byte>();
  const uint64_t row_bytes = table.width * size_bytes(dtype);
  const uint64_t choices = table.values.size() / table.width;
  Array array = device.empty({rows, table.width}, dtype);
  for_each_piece(
      array, table.width,
      [&](uint64_t row, const Array& piece, std::span<std::byte> bytes) {
        for (size_t at = 0; at < bytes.size(); at += row_bytes) {
          std::memcpy(&bytes[at],
                      &encoded[hash_of(row++) % choices * row_bytes],
                      row_bytes);
        }
        piece.write(bytes);
      });
  return array;
}

testing::AssertionResult all_rows_close(const Array& actual, RowTable expected,
                                        Tolerance tolerance) {
  const Decoder decoder(actual.dtype());
  const uint64_t width = expected.width;
  const uint64_t choices = expected.values.size() / width;
  std::atomic<uint64_t> passed = 0;
  std::mutex mutex;
  auto failure = testing::AssertionFailure();
  int shown = 0;
  for_each_piece(
      actual, width,
      [&](uint64_t row, const Array& piece, std::span<std::byte> bytes) {
        piece.read(bytes);
        const uint64_t size = piece.size();
        uint64_t right = 0;
        for (uint64_t at = 0; at < size; ++row) {
          const double* wanted =
              &expected.values[hash_of(row) % choices * width];
          for (uint64_t column = 0; column < width; ++column, ++at) {
            const float value = decoder.at(bytes.data(), at);
            if (is_close(value, wanted[column], tolerance)) {
              ++right;
            } else if (right == at) {
              const std::scoped_lock lock(mutex);
              if (shown++ < 4) {
                failure << "[" << row << ", " << column << "] is " << value
                        << ", expected " << wanted[column] << "; ";
              }
            }
          }
        }
        passed += right;
      });
  if (passed == actual.size()) {
    return testing::AssertionSuccess();
  }
  return failure << actual.size() - passed << " of " << actual.size()
                 << " are wrong";
}

testing::AssertionResult all_close(const Array& actual, double expected,
                                   Tolerance tolerance) {
  return all_rows_close(actual, {std::span(&expected, 1)}, tolerance);
}

}  // namespace metalloid::test
