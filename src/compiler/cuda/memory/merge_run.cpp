// The members of a run become one access of whole words: where the earliest
// load was, or the latest store.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/cuda/memory/access_runs.h"
#include "compiler/cuda/memory/addresses.h"

namespace metalloid::compiler::cuda {
namespace {

using Member = AccessRun::Member;

/// How far an access may move, which also bounds the time that this takes.
constexpr size_t max_passed_instructions = 1500;

/// What may run between the two, if they always run in turn and are near.
std::optional<std::vector<llvm::Instruction*>> instructions_between(
    llvm::Instruction& first, llvm::Instruction& last) {
  std::vector<llvm::Instruction*> between;
  llvm::SmallSetVector<llvm::BasicBlock*, 8> blocks;
  blocks.insert(first.getParent());
  for (size_t next = 0; next < blocks.size(); ++next) {
    llvm::Instruction* each =
        next == 0 ? first.getNextNode() : &blocks[next]->front();
    for (; each != nullptr && each != &last; each = each->getNextNode()) {
      between.push_back(each);
      if (between.size() > max_passed_instructions) {
        return std::nullopt;
      }
    }
    if (each == nullptr) {
      const auto successors = llvm::successors(blocks[next]);
      if (llvm::is_contained(successors, first.getParent())) {
        return std::nullopt;
      }
      blocks.insert(successors.begin(), successors.end());
    }
  }
  return between;
}

bool may_meet(const AccessRun& run, const Member& earliest,
              const Member& latest) {
  const bool is_load = llvm::isa<llvm::LoadInst>(earliest.access);
  if (is_load && is_unchanging(run.address())) {
    return true;
  }
  const auto between = instructions_between(*earliest.access, *latest.access);
  return between && llvm::none_of(*between, [&](llvm::Instruction* other) {
           const auto is_other = [&](const Member& member) {
             return member.access == other;
           };
           return other->mayReadOrWriteMemory() &&
                  llvm::none_of(run.members, is_other) &&
                  llvm::any_of(run.members, [&](const Member& member) {
                    return must_keep_order(*member.access, *other);
                  });
         });
}

uint64_t bytes_of(const Member& member) {
  return llvm::getLoadStoreType(member.access)->getPrimitiveSizeInBits() / 8;
}

/// Each is whole words, or lies within one. Stores fill each byte once.
bool fit_in_words(const AccessRun& run) {
  uint64_t total_bytes = 0;
  for (const Member& member : run.members) {
    const uint64_t bytes = bytes_of(member);
    if (llvm::getLoadStoreType(member.access)->getScalarSizeInBits() % 8 != 0 ||
        bytes == 0 || (bytes > 2 && bytes % 4 != 0) ||
        member.offset_bytes % std::min<uint64_t>(bytes, 4) != 0 ||
        member.offset_bytes + bytes > run.width.value()) {
      return false;
    }
    total_bytes += bytes;
  }
  return llvm::isa<llvm::LoadInst>(run.members[0].access) ||
         total_bytes == run.width.value();
}

llvm::Type* words_type(llvm::IRBuilder<>& builder, uint64_t bytes) {
  if (bytes <= 4) {
    return builder.getIntNTy(8 * bytes);
  }
  return llvm::FixedVectorType::get(builder.getInt32Ty(), bytes / 4);
}

llvm::Value* word_of(llvm::IRBuilder<>& builder, llvm::Value* words,
                     uint64_t index) {
  return words->getType()->isVectorTy()
             ? builder.CreateExtractElement(words, index)
             : words;
}

llvm::Value* gathered(llvm::IRBuilder<>& builder,
                      llvm::ArrayRef<llvm::Value*> words) {
  if (words.size() == 1) {
    return words[0];
  }
  llvm::Value* all =
      llvm::PoisonValue::get(words_type(builder, 4 * words.size()));
  for (const auto [index, word] : llvm::enumerate(words)) {
    all = builder.CreateInsertElement(all, word, index);
  }
  return all;
}

llvm::Value* start_from(llvm::IRBuilder<>& builder, const Member& member) {
  llvm::Value* address = llvm::getLoadStorePointerOperand(member.access);
  return member.offset_bytes == 0
             ? address
             : builder.CreatePtrAdd(address,
                                    builder.getInt64(-member.offset_bytes));
}

void merge_loads(const AccessRun& run, const Member& earliest,
                 WordLoader load_words) {
  llvm::IRBuilder<> builder(earliest.access);
  const auto words = load_words(builder, start_from(builder, earliest));
  for (const Member& member : run.members) {
    builder.SetInsertPoint(member.access);
    const uint64_t bytes = bytes_of(member);
    llvm::Type* type = member.access->getType();
    const uint64_t within = member.offset_bytes % 4;
    llvm::Value* piece = gathered(
        builder,
        llvm::ArrayRef(words).slice(member.offset_bytes / 4, (bytes + 3) / 4));
    if (type->is16bitFPTy() && run.width >= 4) {
      piece = builder.CreateExtractElement(
          builder.CreateBitCast(piece, llvm::FixedVectorType::get(type, 2)),
          within / 2);
    } else if (bytes < 4) {
      piece = builder.CreateTrunc(
          within != 0 ? builder.CreateLShr(piece, 8 * within) : piece,
          builder.getIntNTy(8 * bytes));
    }
    member.access->replaceAllUsesWith(builder.CreateBitCast(piece, type));
  }
}

/// `word` is null for the first piece.
llvm::Value* with_piece(llvm::IRBuilder<>& builder, llvm::Value* word,
                        llvm::Value* piece, uint64_t within_bytes,
                        llvm::Type* word_type) {
  llvm::Type* type = piece->getType();
  // A pair of halves is rounded and packed by one instruction.
  if (type->is16bitFPTy() && word_type->isIntegerTy(32)) {
    llvm::Type* pair = llvm::FixedVectorType::get(type, 2);
    return builder.CreateBitCast(
        builder.CreateInsertElement(word != nullptr
                                        ? builder.CreateBitCast(word, pair)
                                        : llvm::Constant::getNullValue(pair),
                                    piece, within_bytes / 2),
        word_type);
  }
  // An unset piece must not spoil its neighbours.
  piece = builder.CreateZExt(
      builder.CreateFreeze(builder.CreateBitCast(
          piece, builder.getIntNTy(type->getPrimitiveSizeInBits()))),
      word_type);
  return word != nullptr ? builder.CreateOr(
                               word, builder.CreateShl(piece, 8 * within_bytes))
                         : piece;
}

void align_whole(llvm::Instruction& whole, const AccessRun& run) {
  if (run.is_proved) {
    state_alignment(whole, run.width);
  } else {
    llvm::setLoadStoreAlignment(&whole, run.width);
  }
}

void merge_stores(const AccessRun& run, const Member& latest) {
  llvm::IRBuilder<> builder(latest.access);
  llvm::Type* word_type =
      words_type(builder, std::min<uint64_t>(run.width.value(), 4));
  llvm::SmallVector<llvm::Value*, 4> words((run.width.value() + 3) / 4);
  for (const Member& member : run.members) {
    llvm::Value* value = member.access->getOperand(0);
    const uint64_t bytes = bytes_of(member);
    const uint64_t first = member.offset_bytes / 4;
    if (bytes < 4) {
      words[first] = with_piece(builder, words[first], value,
                                member.offset_bytes % 4, word_type);
      continue;
    }
    value = builder.CreateBitCast(value, words_type(builder, bytes));
    for (const uint64_t index : llvm::seq(bytes / 4)) {
      words[first + index] = word_of(builder, value, index);
    }
  }
  align_whole(*builder.CreateStore(gathered(builder, words),
                                   start_from(builder, latest)),
              run);
}

void erase_members(const AccessRun& run) {
  for (const Member& member : run.members) {
    member.access->eraseFromParent();
  }
}

}  // namespace

void state_alignment(llvm::Instruction& access, llvm::Align alignment) {
  llvm::setLoadStoreAlignment(&access, alignment);
  access.setMetadata(proved_alignment,
                     llvm::MDNode::get(access.getContext(), {}));
}

void merge_loads_with(const AccessRun& run, WordLoader load_words) {
  if (fit_in_words(run)) {
    merge_loads(run, std::ranges::min(run.members, {}, &Member::position),
                load_words);
    erase_members(run);
  }
}

void merge_run(const AccessRun& run) {
  const auto [earliest, latest] =
      std::ranges::minmax(run.members, {}, &Member::position);
  if (run.members.back().offset_bytes == 0 || !fit_in_words(run) ||
      !may_meet(run, earliest, latest)) {
    for (const Member& member : run.members) {
      const llvm::Align known =
          llvm::commonAlignment(run.width, member.offset_bytes);
      if (run.is_proved &&
          known >= llvm::getLoadStoreAlignment(member.access)) {
        state_alignment(*member.access, known);
      }
    }
    return;
  }
  if (llvm::isa<llvm::StoreInst>(earliest.access)) {
    merge_stores(run, latest);
    erase_members(run);
    return;
  }
  merge_loads_with(run, [&](llvm::IRBuilder<>& builder, llvm::Value* start) {
    llvm::LoadInst* whole =
        builder.CreateLoad(words_type(builder, run.width.value()), start);
    align_whole(*whole, run);
    llvm::SmallVector<llvm::Value*, 4> words;
    for (const uint64_t index : llvm::seq((run.width.value() + 3) / 4)) {
      words.push_back(word_of(builder, whole, index));
    }
    return words;
  });
}

}  // namespace metalloid::compiler::cuda
