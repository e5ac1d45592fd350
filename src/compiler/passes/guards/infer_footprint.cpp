// Describes where the kernel reaches in its arrays, so that the runtime can
// prove a launch safe, or refuse one that is certain to overrun.
//
//   if (i < n) y[i] = 0;
//   =>
//   a write of 4 bytes to y, at 4 * zero_extend(truncate(built_in)), if i < n
#include "compiler/intervals.h"
#include "compiler/passes/guards/data_flow.h"
#include "compiler/passes/guards/guards.h"
#include "compiler/passes/guards/sites.h"
#include "compiler/passes/guards/terms.h"

namespace metalloid::compiler {
namespace {

using msl::ArrayAccess;

// A launch with new sizes evaluates all of them.
constexpr size_t max_accesses_per_parameter = 40;
constexpr size_t max_footprint_terms = 600;

class FootprintBuilder {
 public:
  explicit FootprintBuilder(Kernel& kernel)
      : entry_(kernel.entry),
        arguments_(arguments_of(entry_, kernel.function())),
        terms_(kernel.function(),
               unchanging_arguments(entry_, kernel.function())),
        smallest_launch_(terms_.terms(), [](const msl::Term&) { return 1; }),
        found_(arguments_.size()) {
    for (const MemoryAccess& access : accesses_in(kernel.function())) {
      const Origins origins = origins_of(*access.pointer);
      for (llvm::Value* origin : origins) {
        const size_t parameter =
            llvm::find(arguments_, origin) - arguments_.begin();
        if (parameter < arguments_.size() &&
            (origins.size() > 1 || !describe(access, parameter))) {
          (access.is_write ? found_[parameter].has_all_writes
                           : found_[parameter].has_all_reads) = false;
        }
      }
    }
  }

  msl::Footprint finish() {
    // What is written matters most, so it has the first claim to room.
    for (const bool is_written : {true, false}) {
      for (size_t index = 0; index < std::min<size_t>(found_.size(), 64);
           ++index) {
        if (arguments_[index] != nullptr &&
            entry_.parameters[index].is_written == is_written) {
          keep(index);
        }
      }
    }
    return std::move(footprint_);
  }

 private:
  struct Found {
    std::vector<ArrayAccess> accesses;
    bool has_all_reads = true;
    bool has_all_writes = true;
  };

  bool describe(const MemoryAccess& access, size_t parameter) {
    const llvm::BasicBlock& block = *access.instruction().getParent();
    const auto bytes = access.fixed_bytes();
    llvm::Value* pitch = access.matrix_pitch();
    if (!bytes && pitch == nullptr) {
      return false;
    }
    ArrayAccess described = {
        .parameter = static_cast<uint32_t>(parameter),
        .offset = terms_.term_of(*access.pointer, block),
        .size_bytes =
            pitch != nullptr ? 8 * access.matrix_element_bytes() : *bytes,
        .is_write = access.is_write,
        .conditions = terms_.path_to(block).conditions,
        .is_certain = access.is_write && terms_.path_to(block).is_sufficient,
        .place = line_of(access.instruction())};
    const msl::EntryParameter& declared = entry_.parameters[parameter];
    const msl::Term offset = terms_.terms()[described.offset];
    if (described.size_bytes == 0 ||
        (declared.is_reference && declared.type.is_enabled &&
         pitch == nullptr && offset.kind == msl::Term::Kind::constant &&
         offset.number < declared.type.size_bytes &&
         offset.number + described.size_bytes <= declared.type.size_bytes)) {
      return true;
    }
    if (pitch != nullptr) {
      // Its first row, and its last.
      using enum msl::Term::Kind;
      ArrayAccess last = described;
      last.offset = terms_.combine(
          add, described.offset,
          terms_.combine(multiply, terms_.term_of(pitch, block),
                         terms_.constant(7 * access.matrix_element_bytes())));
      return note(described) && note(last);
    }
    if (!note(described)) {
      return false;
    }
    if (const llvm::BasicBlock* output =
            access.is_write ? nullptr : output_of(access)) {
      const TermBuilder::Path& path = terms_.path_to(*output);
      llvm::append_range(described.conditions, path.conditions);
      described.is_certain =
          path.is_sufficient && terms_.path_to(block).is_sufficient;
      if (described.is_certain) {
        note(described);
      }
    }
    return true;
  }

  /// False if no launch could bound it, or there are too many.
  bool note(const ArrayAccess& access) {
    constexpr msl::Wide far = 1 << 26;
    std::vector<ArrayAccess>& accesses = found_[access.parameter].accesses;
    if (accesses.size() == max_accesses_per_parameter) {
      return false;
    }
    const auto reach =
        smallest_launch_.bound(access.offset, access.conditions, one_thread_);
    if (reach && reach->high - reach->low > far) {
      return false;
    }
    accesses.push_back(access);
    return true;
  }

  /// The block in which what is read goes into a buffer, or null.
  const llvm::BasicBlock* output_of(const MemoryAccess& read) const {
    for (const MemoryAccess& write : writes_fed_by(read, terms_.loops())) {
      const auto found = llvm::find(arguments_, base_of(*write.pointer));
      if (found != arguments_.end() &&
          is_buffer(entry_.parameters[found - arguments_.begin()])) {
        return write.instruction().getParent();
      }
    }
    return nullptr;
  }

  uint16_t copy_term(uint16_t index) {
    if (const auto known = copies_.find(index); known != copies_.end()) {
      return known->second;
    }
    msl::Term term = terms_.terms()[index];
    const std::array operands = {&term.first, &term.second, &term.third};
    for (uint16_t* operand :
         llvm::ArrayRef(operands).take_front(operand_count(term.kind))) {
      *operand = copy_term(*operand);
    }
    footprint_.terms.push_back(term);
    return copies_[index] = footprint_.terms.size() - 1;
  }

  void keep(size_t parameter) {
    Found& found = found_[parameter];
    std::ranges::stable_partition(found.accesses, &ArrayAccess::is_write);
    for (ArrayAccess& access : found.accesses) {
      if (footprint_.terms.size() > max_footprint_terms) {
        (access.is_write ? found.has_all_writes : found.has_all_reads) = false;
        continue;
      }
      access.offset = copy_term(access.offset);
      for (msl::Condition& condition : access.conditions) {
        condition.term = copy_term(condition.term);
      }
      footprint_.accesses.push_back(std::move(access));
    }
    if (!is_lost(*arguments_[parameter])) {
      footprint_.has_all_reads |= uint64_t{found.has_all_reads} << parameter;
      footprint_.has_all_writes |= uint64_t{found.has_all_writes} << parameter;
    }
  }

  const msl::Entry& entry_;
  std::vector<llvm::Argument*> arguments_;
  TermBuilder terms_;
  msl::TermEvaluator smallest_launch_;
  const msl::BuiltIns one_thread_{{1, 1, 1}, {1, 1, 1}, {}};
  std::vector<Found> found_;
  llvm::DenseMap<uint32_t, uint16_t> copies_;
  msl::Footprint footprint_;
};

}  // namespace

void infer_footprint(Kernel& kernel) {
  kernel.entry.footprint = FootprintBuilder(kernel).finish();
}

}  // namespace metalloid::compiler
