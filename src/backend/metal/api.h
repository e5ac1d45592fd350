#pragma once

#include <cstddef>
#include <cstdint>

/// The part of Metal's public interface that we use. Each line follows a
/// pattern that scripts/check_metal_api.py compares with Apple's metal-cpp.
namespace metalloid::backend::metal {

struct Opaque;
using Id = Opaque*;
using UInteger = uint64_t;

struct Size {
  UInteger width;
  UInteger height;
  UInteger depth;
};

struct Origin {
  UInteger x;
  UInteger y;
  UInteger z;
};

struct Range {
  UInteger location;
  UInteger length;
};

inline constexpr UInteger CommandBufferErrorOutOfMemory = 8;
inline constexpr UInteger CommandBufferErrorPageFault = 3;
inline constexpr UInteger CommandBufferErrorTimeout = 2;
inline constexpr UInteger CommandBufferStatusCompleted = 4;
inline constexpr UInteger DataTypeBFloat = 121;
inline constexpr UInteger DataTypeBool = 53;
inline constexpr UInteger DataTypeChar = 45;
inline constexpr UInteger DataTypeFloat = 3;
inline constexpr UInteger DataTypeHalf = 16;
inline constexpr UInteger DataTypeInt = 29;
inline constexpr UInteger DataTypeLong = 81;
inline constexpr UInteger DataTypeShort = 37;
inline constexpr UInteger DataTypeUChar = 49;
inline constexpr UInteger DataTypeUInt = 33;
inline constexpr UInteger DataTypeULong = 85;
inline constexpr UInteger DataTypeUShort = 41;
inline constexpr UInteger GPUFamilyMetal3 = 5001;
inline constexpr UInteger GPUFamilyMetal4 = 5002;
inline constexpr UInteger HazardTrackingModeUntracked = 1;
inline constexpr UInteger MathFloatingPointFunctionsFast = 0;
inline constexpr UInteger MathFloatingPointFunctionsPrecise = 1;
inline constexpr UInteger MathModeFast = 2;
inline constexpr UInteger MathModeRelaxed = 1;
inline constexpr UInteger MathModeSafe = 0;
inline constexpr UInteger PipelineOptionNone = 0;
inline constexpr UInteger PixelFormatBGRA8Unorm = 80;
inline constexpr UInteger PixelFormatR16Unorm = 20;
inline constexpr UInteger PixelFormatR32Sint = 54;
inline constexpr UInteger PixelFormatR32Uint = 53;
inline constexpr UInteger PixelFormatR8Unorm = 10;
inline constexpr UInteger PixelFormatRG16Unorm = 60;
inline constexpr UInteger PixelFormatRG32Uint = 103;
inline constexpr UInteger PixelFormatRG8Unorm = 30;
inline constexpr UInteger PixelFormatRGBA16Unorm = 110;
inline constexpr UInteger PixelFormatRGBA32Uint = 123;
inline constexpr UInteger PixelFormatRGBA8Unorm = 70;
inline constexpr UInteger ResourceStorageModeShared = 0;
inline constexpr UInteger ResourceUsageRead = 1;
inline constexpr UInteger ResourceUsageWrite = 2;
inline constexpr UInteger SamplerAddressModeClampToBorderColor = 5;
inline constexpr UInteger SamplerAddressModeClampToEdge = 0;
inline constexpr UInteger SamplerAddressModeClampToZero = 4;
inline constexpr UInteger SamplerAddressModeMirrorRepeat = 3;
inline constexpr UInteger SamplerAddressModeRepeat = 2;
inline constexpr UInteger SamplerBorderColorOpaqueBlack = 1;
inline constexpr UInteger SamplerBorderColorOpaqueWhite = 2;
inline constexpr UInteger SamplerBorderColorTransparentBlack = 0;
inline constexpr UInteger SamplerMinMagFilterLinear = 1;
inline constexpr UInteger SamplerMinMagFilterNearest = 0;
inline constexpr UInteger StorageModePrivate = 2;
inline constexpr UInteger StorageModeShared = 0;
inline constexpr UInteger TextureType1D = 0;
inline constexpr UInteger TextureType1DArray = 1;
inline constexpr UInteger TextureType2D = 2;
inline constexpr UInteger TextureType2DArray = 3;
inline constexpr UInteger TextureType3D = 7;
inline constexpr UInteger TextureUsageShaderAtomic = 32;
inline constexpr UInteger TextureUsageShaderRead = 1;
inline constexpr UInteger TextureUsageShaderWrite = 2;

/// A selector, with the exact prototype that objc_msgSend is cast to for it.
template <class Prototype>
struct Method {
  const char* selector;
};

// Foundation.
inline constexpr Method<Id()> alloc{"alloc"};
inline constexpr Method<Id()> init{"init"};
inline constexpr Method<Id()> retain{"retain"};
inline constexpr Method<void()> release{"release"};
inline constexpr Method<bool(void*)> responds_to{"respondsToSelector:"};
inline constexpr Method<Id(const char*, UInteger)> string_with{
    "stringWithCString:encoding:"};
inline constexpr UInteger UTF8StringEncoding = 4;
inline constexpr Method<const char*()> utf8_string{"UTF8String"};
inline constexpr Method<Id()> localized_description{"localizedDescription"};
inline constexpr Method<int64_t()> error_code{"code"};

// MTLDevice.
inline constexpr Method<Id()> device_name{"name"};
inline constexpr Method<bool(UInteger)> supports_family{"supportsFamily:"};
inline constexpr Method<Size()> max_threads_per_threadgroup{
    "maxThreadsPerThreadgroup"};
inline constexpr Method<UInteger()> max_threadgroup_memory{
    "maxThreadgroupMemoryLength"};
inline constexpr Method<UInteger()> max_buffer_length{"maxBufferLength"};
inline constexpr Method<UInteger()> working_set_size{
    "recommendedMaxWorkingSetSize"};
inline constexpr Method<Id()> new_command_queue{"newCommandQueue"};
inline constexpr Method<Id()> new_fence{"newFence"};
inline constexpr Method<Id(UInteger, UInteger)> new_buffer{
    "newBufferWithLength:options:"};
inline constexpr Method<Id(void*, UInteger, UInteger, void*)>
    new_buffer_no_copy{"newBufferWithBytesNoCopy:length:options:deallocator:"};
inline constexpr Method<Id(Id)> new_texture{"newTextureWithDescriptor:"};
inline constexpr Method<Id(Id)> new_sampler{"newSamplerStateWithDescriptor:"};
inline constexpr Method<Id(Id, Id, Id*)> new_library{
    "newLibraryWithSource:options:error:"};
inline constexpr Method<Id(Id, UInteger, Id*, Id*)> new_pipeline{
    "newComputePipelineStateWithDescriptor:options:reflection:error:"};

// MTLCompileOptions, MTLLibrary and MTLFunctionConstantValues.
inline constexpr Method<void(UInteger)> set_language_version{
    "setLanguageVersion:"};
inline constexpr Method<void(UInteger)> set_math_mode{"setMathMode:"};
inline constexpr Method<void(UInteger)> set_math_functions{
    "setMathFloatingPointFunctions:"};
inline constexpr Method<void(bool)> set_fast_math{"setFastMathEnabled:"};
inline constexpr Method<Id(Id, Id, Id*)> new_function{
    "newFunctionWithName:constantValues:error:"};
inline constexpr Method<void(const void*, UInteger, UInteger)> set_constant{
    "setConstantValue:type:atIndex:"};

// MTLComputePipelineDescriptor and MTLComputePipelineState.
inline constexpr Method<void(Id)> set_compute_function{"setComputeFunction:"};
inline constexpr Method<void(UInteger)> set_max_total_threads{
    "setMaxTotalThreadsPerThreadgroup:"};
inline constexpr Method<UInteger()> max_total_threads{
    "maxTotalThreadsPerThreadgroup"};
inline constexpr Method<UInteger()> execution_width{"threadExecutionWidth"};
inline constexpr Method<UInteger()> static_memory_length{
    "staticThreadgroupMemoryLength"};

// MTLBuffer.
inline constexpr Method<void*()> buffer_contents{"contents"};
inline constexpr Method<UInteger()> buffer_length{"length"};
inline constexpr Method<UInteger()> gpu_address{"gpuAddress"};
inline constexpr Method<UInteger()> storage_mode{"storageMode"};
inline constexpr Method<UInteger()> hazard_tracking_mode{"hazardTrackingMode"};

// MTLTextureDescriptor and MTLSamplerDescriptor.
inline constexpr Method<void(UInteger)> set_texture_type{"setTextureType:"};
inline constexpr Method<void(UInteger)> set_pixel_format{"setPixelFormat:"};
inline constexpr Method<void(UInteger)> set_width{"setWidth:"};
inline constexpr Method<void(UInteger)> set_height{"setHeight:"};
inline constexpr Method<void(UInteger)> set_depth{"setDepth:"};
inline constexpr Method<void(UInteger)> set_array_length{"setArrayLength:"};
inline constexpr Method<void(UInteger)> set_storage_mode{"setStorageMode:"};
inline constexpr Method<void(UInteger)> set_usage{"setUsage:"};
inline constexpr Method<void(UInteger)> set_mag_filter{"setMagFilter:"};
inline constexpr Method<void(UInteger)> set_min_filter{"setMinFilter:"};
inline constexpr Method<void(UInteger)> set_s_address{"setSAddressMode:"};
inline constexpr Method<void(UInteger)> set_t_address{"setTAddressMode:"};
inline constexpr Method<void(UInteger)> set_r_address{"setRAddressMode:"};
inline constexpr Method<void(UInteger)> set_border_color{"setBorderColor:"};
inline constexpr Method<void(bool)> set_normalized_coordinates{
    "setNormalizedCoordinates:"};

// MTLCommandQueue and MTLCommandBuffer.
inline constexpr Method<Id()> command_buffer{"commandBuffer"};
inline constexpr Method<Id()> compute_encoder{"computeCommandEncoder"};
inline constexpr Method<Id()> blit_encoder{"blitCommandEncoder"};
inline constexpr Method<void()> commit{"commit"};
inline constexpr Method<void()> wait_until_completed{"waitUntilCompleted"};
inline constexpr Method<UInteger()> command_status{"status"};
inline constexpr Method<Id()> command_error{"error"};

// The encoders.
inline constexpr Method<void()> end_encoding{"endEncoding"};
inline constexpr Method<void(Id)> wait_for_fence{"waitForFence:"};
inline constexpr Method<void(Id)> update_fence{"updateFence:"};
inline constexpr Method<void(Id)> set_pipeline{"setComputePipelineState:"};
inline constexpr Method<void(Id, UInteger, UInteger)> set_buffer{
    "setBuffer:offset:atIndex:"};
inline constexpr Method<void(const void*, UInteger, UInteger)> set_bytes{
    "setBytes:length:atIndex:"};
inline constexpr Method<void(UInteger, UInteger)> set_threadgroup_memory{
    "setThreadgroupMemoryLength:atIndex:"};
inline constexpr Method<void(Id, UInteger)> set_texture{"setTexture:atIndex:"};
inline constexpr Method<void(Id, UInteger)> set_sampler{
    "setSamplerState:atIndex:"};
inline constexpr Method<void(Id, UInteger)> use_resource{"useResource:usage:"};
inline constexpr Method<void(Size, Size)> dispatch_threads{
    "dispatchThreads:threadsPerThreadgroup:"};
inline constexpr Method<void(Id, UInteger, Id, UInteger, UInteger)> copy_buffer{
    "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"};
inline constexpr Method<void(Id, UInteger, UInteger, UInteger, Size, Id,
                             UInteger, UInteger, Origin)>
    copy_to_texture{
        "copyFromBuffer:sourceOffset:sourceBytesPerRow:sourceBytesPerImage:"
        "sourceSize:toTexture:destinationSlice:destinationLevel:"
        "destinationOrigin:"};
inline constexpr Method<void(Id, UInteger, UInteger, Origin, Size, Id, UInteger,
                             UInteger, UInteger)>
    copy_from_texture{
        "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:"
        "toBuffer:destinationOffset:destinationBytesPerRow:"
        "destinationBytesPerImage:"};
inline constexpr Method<void(Id, Range, uint8_t)> fill_buffer{
    "fillBuffer:range:value:"};

}  // namespace metalloid::backend::metal
