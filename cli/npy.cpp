#include "cli/npy.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "cli/npy_layout.h"
#include "metalloid/error.h"

namespace metalloid::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kMostHeaderBytes = 1 << 20;
constexpr size_t kMostFields = 1024;

std::string read_text(std::istream& stream, size_t size) {
  std::string text(size, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(size));
  text.resize(static_cast<size_t>(stream.gcount()));
  return text;
}

NpyLayout read_layout(std::istream& stream, const std::string& path) {
  const std::string magic = read_text(stream, 8);
  if (magic.starts_with("PK")) {
    refuse_npy(path, "it is a .npz archive. Save each array with numpy.save");
  }
  if (magic.size() < 8 || !magic.starts_with("\x93NUMPY")) {
    refuse_npy(path, "it is not a .npy file. Save the array with numpy.save");
  }
  const int version = static_cast<unsigned char>(magic[6]);
  if (version < 1 || version > 3) {
    refuse_npy(path, "its format version is " + std::to_string(version) +
                         ", and only 1 to 3 are known");
  }
  const std::string length_bytes = read_text(stream, version == 1 ? 2 : 4);
  uint64_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kMostHeaderBytes) {
    throw ArgumentError("[npy] The header of '" + path + "' has " +
                            std::to_string(length) +
                            " bytes, and the limit is " +
                            std::to_string(kMostHeaderBytes) + ".",
                        length, kMostHeaderBytes);
  }
  std::string text = read_text(stream, length);
  if (!stream) {
    refuse_npy(path, "it ends inside its header");
  }
  NpyLayout layout = parse_npy_header(std::move(text), path);
  layout.header.is_utf8 = version == 3;
  return layout;
}

/// None for a pipe.
std::optional<uint64_t> bytes_left(std::istream& stream) {
  const std::streampos here = stream.tellg();
  if (here < 0) {
    return std::nullopt;
  }
  const std::streampos end = stream.seekg(0, std::ios::end).tellg();
  stream.seekg(here);
  return static_cast<uint64_t>(end - here);
}

[[noreturn]] void fail_short(const std::string& path, uint64_t claimed,
                             uint64_t present) {
  throw ArgumentError("[npy] The header of '" + path + "' claims " +
                          std::to_string(claimed) +
                          " bytes of data, and only " +
                          std::to_string(present) + " follow. Save it again.",
                      claimed, present);
}

std::vector<std::byte> read_data(std::istream& stream, uint64_t size,
                                 const std::string& path) {
  const std::optional<uint64_t> left = bytes_left(stream);
  if (left && *left < size) {
    fail_short(path, size, *left);
  }
  const uint64_t step = left ? size : 1 << 20;
  std::vector<std::byte> data;
  while (data.size() < size) {
    const size_t start = data.size();
    data.resize(start + std::min(step, size - start));
    if (!stream.read(reinterpret_cast<char*>(data.data() + start),
                     static_cast<std::streamsize>(data.size() - start))) {
      fail_short(path, size, start + static_cast<uint64_t>(stream.gcount()));
    }
  }
  return data;
}

/// `values` is any whole number of values of the field's type.
void make_little_endian(const NpyField& type, std::span<std::byte> values) {
  if (type.swap_bytes > 1) {
    for (size_t at = 0; at < values.size(); at += type.swap_bytes) {
      std::ranges::reverse(values.subspan(at, type.swap_bytes));
    }
  }
  while (!type.fields.empty() && !values.empty()) {
    for (const NpyField& field : type.fields) {
      const size_t size = field.size_bytes * field.count;
      make_little_endian(field, values.first(size));
      values = values.subspan(size);
    }
  }
}

std::vector<std::byte> to_row_major(const std::vector<std::byte>& data,
                                    const NpyHeader& header) {
  const Shape& shape = header.shape;
  std::vector<uint64_t> steps{header.item_size_bytes};
  for (const uint64_t length : shape) {
    steps.push_back(steps.back() * length);
  }
  std::vector<std::byte> result(data.size());
  std::vector<uint64_t> index(shape.size());
  uint64_t from = 0;
  for (uint64_t to = 0; to < result.size(); to += header.item_size_bytes) {
    std::memcpy(&result[to], &data[from], header.item_size_bytes);
    for (size_t axis = shape.size(); axis-- > 0;) {
      from += steps[axis];
      if (++index[axis] < shape[axis]) {
        break;
      }
      index[axis] = 0;
      from -= steps[axis + 1];
    }
  }
  return result;
}

void list_fields(const NpyField& record, const std::string& prefix,
                 uint64_t offset, std::vector<detail::RecordField>& listed) {
  for (const NpyField& field : record.fields) {
    const std::string name = prefix + field.name;
    const uint64_t size = field.size_bytes * field.count;
    if (field.fields.empty()) {
      const DType dtype = field.dtype.value_or(DType::uint8);
      listed.push_back({name, offset, dtype, size / size_bytes(dtype)});
    }
    for (uint64_t index = 0; !field.fields.empty() && index < field.count &&
                             listed.size() <= kMostFields;
         ++index) {
      list_fields(
          field,
          name + (field.is_array ? "[" + std::to_string(index) + "]." : "."),
          offset + index * field.size_bytes, listed);
    }
    offset += size;
  }
}

}  // namespace

NpyArray read_npy(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    refuse_npy(path, "it is a folder");
  }
  std::ifstream stream(path, std::ios::binary);
  if (!stream) {
    refuse_npy(path, std::generic_category().message(errno));
  }
  return read_npy(stream, path);
}

NpyArray read_npy(std::istream& stream, const std::string& path) {
  NpyLayout layout = read_layout(stream, path);
  std::vector<std::byte> data = read_data(stream, layout.size_bytes, path);
  if (layout.is_big_endian) {
    make_little_endian(layout.item, data);
  }
  if (layout.is_fortran_order) {
    data = to_row_major(data, layout.header);
  }
  std::vector<detail::RecordField> fields;
  list_fields(layout.item, "", 0, fields);
  if (fields.size() > kMostFields) {
    fields.clear();
  }
  // NumPy lists padding as fields with no name.
  std::erase_if(fields, [](const detail::RecordField& field) {
    return field.name.empty() || field.name.ends_with('.');
  });
  return {std::move(layout.header), std::move(data), std::move(fields),
          bytes_left(stream).value_or(0)};
}

}  // namespace metalloid::cli
