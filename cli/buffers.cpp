#include "cli/buffers.h"

#include <deque>
#include <filesystem>
#include <set>
#include <string_view>

#include "cli/pictures/png_file.h"
#include "cli/staged_file.h"
#include "metalloid/detail/resources.h"
#include "metalloid/detail/writes.h"
#include "metalloid/device.h"
#include "metalloid/error.h"

namespace metalloid::cli {
namespace {

/// Records have no dtype of their own, so the parameter says what they are.
Array allocate(const Device& device, const NpyHeader& header,
               const Parameter& parameter, const Binding& binding) {
  if (header.dtype) {
    return device.empty(header.shape, *header.dtype);
  }
  if (parameter.dtype == DType::bfloat16 && header.item_size_bytes == 2 &&
      !header.has_fields()) {
    return device.empty(header.shape, DType::bfloat16);
  }
  const std::string records = binding.label() + "'" + binding.path +
                              "' holds records of " +
                              std::to_string(header.item_size_bytes) + " bytes";
  if (parameter.dtype && size_bytes(*parameter.dtype) > 1) {
    throw ArgumentError(records + ", and '" + parameter.declaration +
                        "' needs " + std::string(name_of(*parameter.dtype)) +
                        ". Save the array as that type.");
  }
  Shape shape = header.shape;
  shape.push_back(header.item_size_bytes);
  return device.empty(std::move(shape), DType::uint8);
}

Result read_array(const Kernel& kernel, size_t position, const Binding& binding,
                  std::vector<detail::Misfit>& misfits) {
  const NpyArray file = read_npy(binding.path);
  const Array array = allocate(kernel.device(), file.header,
                               kernel.parameters()[position], binding);
  array.write(file.data);
  if (file.header.has_fields()) {
    if (auto misfit = detail::record_misfit(
            kernel, position, {file.header.item_size_bytes, file.fields})) {
      misfits.push_back(std::move(*misfit));
    }
  }
  return {binding.name, binding.path, file.header,
          array,        true,         file.trailing_bytes};
}

Result new_array(const Device& device, const Parameter& parameter,
                 const Binding& binding) {
  if (!binding.shape && !parameter.is_reference) {
    throw ArgumentError(binding.label() + "'" + parameter.declaration +
                        "' needs a shape. Add it to the file's name, as in " +
                        binding.path + ":ROWS,COLS.");
  }
  Shape shape = binding.shape.value_or(Shape());
  if (parameter.dtype && !binding.shape) {
    const uint64_t scalars =
        parameter.element_size_bytes / size_bytes(*parameter.dtype);
    shape = scalars > 1 ? Shape{scalars} : Shape();
  }
  const NpyHeader header =
      parameter.dtype || parameter.element_size_bytes <= 1
          ? npy_header(shape, parameter.dtype.value_or(DType::uint8))
          : npy_header(shape, parameter.element_size_bytes);
  const Array array = allocate(device, header, parameter, binding);
  device.default_stream().fill_bytes(array, 0);
  return {binding.name, binding.path, header, array};
}

Result read_picture(const Device& device, const Binding& binding) {
  if (binding.is_saved()) {
    throw ArgumentError(binding.label() + "Saving '" + binding.path +
                        "' again would drop all but its pixels. Use --in and "
                        "--out with two files, or a .npy file.");
  }
  const Picture picture = read_png(binding.path, binding.label());
  const Array array = device.empty(picture.shape, picture.dtype);
  array.write(picture.data);
  return {binding.name, binding.path, npy_header(picture.shape, picture.dtype),
          array};
}

Result new_picture(const Device& device, const Binding& binding) {
  Shape shape = binding.shape.value_or(Shape());
  if (shape.size() == 2) {
    shape.push_back(4);
  }
  if (shape.size() != 3 || (shape[2] != 1 && shape[2] != 4)) {
    throw ArgumentError(binding.label() + "A PNG needs its size. Give " +
                        binding.path +
                        ":HEIGHT,WIDTH, and add ,1 for a grey one.");
  }
  return {binding.name, binding.path, npy_header(shape, DType::uint8),
          device.zeros(shape, DType::uint8)};
}

Result array_for(const Kernel& kernel, size_t position, const Binding& binding,
                 std::vector<detail::Misfit>& misfits) {
  const bool is_new = binding.role == Binding::Role::out;
  if (names_png(binding.path)) {
    return (is_new ? new_picture : read_picture)(kernel.device(), binding);
  }
  if (!is_new) {
    return read_array(kernel, position, binding, misfits);
  }
  Parameter parameter = kernel.parameters()[position];
  if (const auto type = detail::sample_type(kernel, position)) {
    parameter.dtype = type;
  }
  return new_array(kernel.device(), parameter, binding);
}

std::vector<std::byte> contents_of(const Array& array) {
  std::vector<std::byte> data(array.size_bytes());
  array.read(data);
  return data;
}

size_t hash_of(const Array& array) {
  const std::vector<std::byte> data = contents_of(array);
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(data.data()), data.size()});
}

}  // namespace

bool WritableInput::has_changed() const {
  return hash_of(array) != hash_before;
}

Buffers load_buffers_to_check(const Kernel& kernel,
                              const std::vector<Binding>& bindings) {
  Buffers buffers;
  for (const Binding& binding : in_parameter_order(bindings, kernel)) {
    const size_t position = buffers.arguments.size();
    if (binding.role == Binding::Role::sampler) {
      buffers.arguments.push_back(binding.sampler);
      continue;
    }
    if (binding.role == Binding::Role::set) {
      buffers.arguments.push_back(binding.numbers.size() == 1
                                      ? Argument(binding.numbers[0])
                                      : Argument(binding.numbers));
      continue;
    }
    Result result = array_for(kernel, position, binding, buffers.misfits);
    buffers.arguments.emplace_back(result.array);
    if (binding.is_saved()) {
      buffers.results.push_back(std::move(result));
    } else if (detail::may_write(kernel, position)) {
      buffers.writable_inputs.push_back(
          {binding, result.array, hash_of(result.array)});
    }
  }
  return buffers;
}

Buffers load_buffers(const Kernel& kernel,
                     const std::vector<Binding>& bindings) {
  Buffers buffers = load_buffers_to_check(kernel, bindings);
  if (!buffers.misfits.empty()) {
    buffers.misfits.front().refuse();
  }
  return buffers;
}

void check_is_no_input(const std::string& path, const Launch& launch) {
  const auto refuse_if_same = [&](const std::string& input,
                                  const std::string& role) {
    std::error_code missing;
    if (std::filesystem::is_regular_file(path, missing) &&
        std::filesystem::equivalent(path, input, missing)) {
      throw ArgumentError("[save] Saving as '" + path + "' would replace '" +
                          input + "', " + role);
    }
  };
  for (const std::string& file : launch.files) {
    refuse_if_same(file, "which the launch reads. Choose another name.");
  }
  for (const Binding& binding : launch.bindings) {
    if (binding.role == Binding::Role::in) {
      refuse_if_same(binding.path, "the input for '" + binding.name +
                                       "'. Choose another name, or use "
                                       "--inout to update it.");
    }
  }
}

void check_destinations(const std::vector<Result>& results,
                        const Launch& launch) {
  std::set<std::string> taken;
  for (const Result& result : results) {
    if (!result.is_update) {
      check_is_no_input(result.path, launch);
    }
    if (result.trailing_bytes != 0) {
      throw ArgumentError(
          "[save] '" + result.path + "' has " +
          std::to_string(result.trailing_bytes) +
          " more bytes after its array, such as a second array, which saving "
          "it "
          "again would drop. Save the array in a file of its own.");
    }
    const StagedFile trial(result.path);
    if (!trial.is_stream() && !taken.insert(trial.destination()).second) {
      throw ArgumentError("[save] Two buffers would be saved as '" +
                          result.path + "'. Give each its own file.");
    }
  }
}

void save_results(const std::vector<Result>& results) {
  std::deque<StagedFile> files;
  for (const Result& result : results) {
    const std::vector<std::byte> data = contents_of(result.array);
    if (names_png(result.path)) {
      files.emplace_back(result.path)
          .write({encode_png({result.header.shape, DType::uint8, data})});
      continue;
    }
    const std::string preamble = npy_preamble(result.header);
    files.emplace_back(result.path)
        .write({std::as_bytes(std::span(preamble)), data});
  }
  for (StagedFile& file : files) {
    file.commit();
  }
}

}  // namespace metalloid::cli
