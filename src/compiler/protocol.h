#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compiler/entry.h"
#include "compiler/job.h"
#include "compiler/metal_request.h"
#include "compiler/source.h"
#include "compiler/wire.h"

/// What the library and the compiler program say to each other. A request is a
/// Budget, a Task and the task's arguments. Its answer is a Reply.
namespace metalloid::msl {

enum class Task : uint8_t {
  /// SourceInput -> Outline
  outline,
  /// SourceInput, name, Constants -> Entry, bitcode
  kernel,
  /// Entry, bitcode, Job -> code
  generate,
  /// SourceInput, name, Constants, Job -> code
  generate_checked,
  /// SourceInput, name, Constants, MetalRequest -> text
  metal_text,
};

/// What one request may use.
struct Budget {
  uint64_t processor_seconds = 0;
  uint64_t memory_bytes = 0;
};

struct Usage {
  double processor_seconds = 0;

  /// The most memory that the process has had resident so far.
  uint64_t peak_bytes = 0;
};

struct Reply {
  enum class Outcome : uint8_t {
    done,
    compile_error,
    argument_error,
    launch_error,
    device_error,

    /// The program ends after any of these.
    crashed,
    out_of_stack,
    out_of_time,
    out_of_memory,
  };

  Outcome outcome = Outcome::done;

  /// The task's result, or what went wrong.
  std::string content;
  std::optional<uint64_t> value;
  std::optional<uint64_t> limit;
  Usage usage;
};

METALLOID_FIELDS(Reply, outcome, content, value, limit, usage)
METALLOID_FIELDS(PathLookup, path, kind, identity, bytes)
METALLOID_FIELDS(SourceInput, text, file_name, include_dirs, defines, math,
                 lookups, log_level, debugging, debug_folder)
METALLOID_FIELDS(FunctionConstant, name, index, dtype, components)
METALLOID_FIELDS(Outline, names, function_constants, lookups, warnings,
                 code_fingerprint)
METALLOID_FIELDS(Field, name, offset_bytes, dtype, count)
METALLOID_FIELDS(EntryParameter, name, declaration, place, type, built_in,
                 space, is_reference, index, is_used, holds_addresses,
                 is_written, fields)
METALLOID_FIELDS(Unportable, file, line, cause, remedy)
METALLOID_FIELDS(SourceLine, file, line)
METALLOID_FIELDS(ArrayAccess, parameter, offset, size_bytes, is_write,
                 conditions, is_certain, place)
METALLOID_FIELDS(Footprint, terms, accesses, has_all_reads, has_all_writes)
METALLOID_FIELDS(Entry, name, parameters, traits, max_group_size,
                 required_group_size, static_memory_bytes, unportable,
                 footprint, files, variables)
METALLOID_FIELDS(Job, machine, variant, as_text, triple, processor,
                 architecture, driver_version)
METALLOID_FIELDS(MetalRequest, form, table_slot, indirect_buffers)

}  // namespace metalloid::msl
