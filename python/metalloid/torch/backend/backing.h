// PyTorch's MPS device, in a build of PyTorch that has none. Its memory and its
// operators are those of another device, the backing: the CPU or a CUDA GPU.
//
// This folder is compiled on the user's machine, against the headers of the
// PyTorch that is installed there. See ../_backend.py.
#pragma once

#include <ATen/core/Generator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/Storage.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

namespace metalloid::mps {

inline const c10::Device device(c10::kMPS, 0);
inline c10::Device backing(c10::kCPU);

inline c10::DispatchKey backing_key() {
  return backing.is_cuda() ? c10::DispatchKey::CUDA : c10::DispatchKey::CPU;
}

// memory.cpp

c10::DeviceAllocator& allocator();
c10::Allocator& pinned_allocator();
bool is_pinned(const void* data);

/// What a Mac calls the recommended working set.
inline size_t memory_bytes = 0;

/// Of `memory_bytes`, the part that tensors may take. Zero is no limit.
inline double memory_fraction = 0;

size_t allocated_bytes();
size_t reserved_bytes();

/// The same memory, as the backing device sees it.
c10::Storage backing_of(const c10::Storage& storage);

/// An MPS storage that owns `backed`.
c10::Storage adopt(c10::Storage backed);

/// Points `storage` at `backed`, if an operator has resized that.
void follow(const c10::Storage& storage, const c10::Storage& backed);

// generator.cpp

at::Generator new_generator();
const at::Generator& default_generator();
at::Generator backing_of(const at::Generator& generator);

// guard.cpp

const c10::impl::DeviceGuardImplInterface& guard();

/// Waits for the device, then raises what its kernels have reported.
void synchronize();

// operators.cpp

void register_operators();
void deregister_operators();

/// Set after a launch that may report an error later.
inline std::atomic<bool> expects_report = false;

void raise_kernel_reports();

// accelerator.cpp

void become_accelerator(bool has_cuda);

// redirections.cpp

inline constexpr std::string_view core_library = "/libtorch_cpu.so";
inline constexpr std::string_view python_library = "/libtorch_python.so";

/// Makes that library's calls of a function go to `target`. `symbol` is the
/// start of its mangled name. Where they went before is left in `original`.
void redirect(std::string_view library, std::string_view symbol, void* target,
              void** original = nullptr);
void undo_redirections();

}  // namespace metalloid::mps
