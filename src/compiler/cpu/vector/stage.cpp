#include "compiler/cpu/vector/stage.h"

#include <llvm/IR/Module.h>

#include <cstddef>

#include "compiler/entry.h"
#include "compiler/passes/kernel.h"
#include "compiler/passes/operations.h"
#include "prelude/cpu/runs.h"

namespace metalloid::compiler::cpu {
namespace {

using __rt::RunLayout;
using __rt::Stage;

constexpr int64_t max_stage_bytes = int64_t{32} << 10;

/// A call of one keeps every register, so the usual path spills none for it.
llvm::CallInst* call_aside(llvm::IRBuilderBase& builder,
                           llvm::FunctionCallee callee,
                           llvm::ArrayRef<Value*> arguments) {
  llvm::CallInst* call = builder.CreateCall(callee, arguments);
  call->setCallingConv(llvm::CallingConv::PreserveAll);
  return call;
}

template <class Record>
void append(std::string& bytes, const Record& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof(record));
}

}  // namespace

struct Staging::Terms {
  RunLayout layout = {};
  Value* base = nullptr;
};

Staging::Staging(LaneBuilder& builder, Forms& forms)
    : builder_(builder), forms_(forms) {
  llvm::Module& module = builder.module();
  Type* word = builder.getInt32Ty();
  team_ = builder.CreateCall(
      module.getOrInsertFunction("__msl_team", builder.getPtrTy()));
  const auto which =
      static_cast<uint32_t>(msl::BuiltIn::thread_index_in_threadgroup);
  first_thread_ = builder.CreateTrunc(
      builder.CreateCall(
          module.getOrInsertFunction(operation::built_in, builder.getInt64Ty(),
                                     word, word),
          {builder.getInt32(which), builder.getInt32(0)}),
      word);
}

Value* Staging::field(size_t offset) {
  if (stage_ == nullptr) {
    stage_ = new llvm::GlobalVariable(
        builder_.module(), builder_.getInt8Ty(), false,
        llvm::GlobalValue::ExternalLinkage, nullptr, "", nullptr,
        llvm::GlobalValue::NotThreadLocal, threadgroup_space);
  }
  return builder_.offset(
      llvm::ConstantExpr::getAddrSpaceCast(stage_, builder_.getPtrTy()),
      static_cast<int64_t>(offset));
}

Value* Staging::bytes() { return field(sizeof(Stage)); }

void Staging::finish() {
  if (stage_ == nullptr) {
    return;
  }
  Type* type =
      llvm::ArrayType::get(builder_.getInt8Ty(), sizeof(Stage) + bytes_);
  auto* sized = new llvm::GlobalVariable(
      builder_.module(), type, false, llvm::GlobalValue::InternalLinkage,
      llvm::UndefValue::get(type), "stage", nullptr,
      llvm::GlobalValue::NotThreadLocal, threadgroup_space);
  stage_->replaceAllUsesWith(sized);
  stage_->eraseFromParent();
}

std::optional<Image> Staging::mirror(const Spots& spots, const Run& run) {
  Run::Span span = {spots.front().offset, spots.front().offset};
  int64_t rows = 1;
  for (const Spot& spot : spots) {
    span = {std::min(span.low, spot.offset), std::max(span.high, spot.offset)};
    rows = std::max(rows, spot.row + 1);
  }
  const int64_t pitch = span.size() + run.bytes.size();
  if (pitch > max_stage_bytes / rows) {
    return std::nullopt;
  }
  // Loads from the stage may be moved past stores to it.
  const int64_t start = run.is_write ? max_stage_bytes : 0;
  bytes_ = std::max(bytes_, start + pitch * rows);
  return Image{builder_.offset(bytes(), start - span.low - run.bytes.low),
               builder_.getInt64(pitch), spots};
}

Image Staging::packed(const Run& run) {
  const int64_t size = run.bytes.size();
  const auto step = static_cast<int64_t>(size <= 16 ? llvm::PowerOf2Ceil(size)
                                                    : llvm::alignTo(size, 16));
  Spots spots;
  for (int64_t lane = 0; lane < builder_.unit.width; ++lane) {
    spots.push_back({.offset = lane * step});
  }
  return *mirror(spots, run);
}

/// What an index adds to an address, when it is biased so as to have no sign.
Value* Staging::index_term(const Run::Index& index, Value* narrow) {
  const unsigned bits = narrow->getType()->getScalarSizeInBits();
  Type* wide = narrow->getType()->getWithNewBitWidth(64);
  Value* biased =
      builder_.CreateXor(narrow, uint64_t{index.is_signed} << (bits - 1));
  return builder_.CreateMul(builder_.CreateZExt(biased, wide),
                            builder_.number(wide, index.scale));
}

void Staging::add_index(const Run& run, Terms& terms) {
  const Run::Index& index = *run.index;
  const Shape& shape = forms_.shape(index.value);
  const unsigned bits = bits_in(index.value->getType());
  RunLayout& layout = terms.layout;
  layout.terms |= RunLayout::has_index;
  layout.scale = index.scale;
  layout.index_mask = llvm::maxUIntN(bits);
  layout.least_step = run.steps.low;
  layout.most_step = run.steps.high;
  Value* first = builder_.getInt32(uint32_t{index.is_signed} << (bits - 1));
  if (shape.is_exact() && shape.rows.empty()) {
    llvm::copy(shape.offsets, layout.indices);
    first = builder_.CreateAdd(
        first,
        builder_.CreateZExt(forms_.first(index.value), builder_.getInt32Ty()));
  } else {
    layout.terms |= RunLayout::own_indices;
    const Lanes lanes = forms_.rebuild(index.value);
    builder_.store_lanes(builder_.each([&](unsigned part) {
      return builder_.CreateZExt(lanes[part],
                                 builder_.part_for(builder_.getInt32Ty()));
    }),
                         field(offsetof(Stage, indices)));
  }
  builder_.CreateStore(first, field(offsetof(Stage, index)));
}

/// Chooses terms that take little code to compute here.
Staging::Terms Staging::find_terms(const Run& run) {
  const Shape& shape = forms_.shape(run.address);
  const bool may_wrap = run.steps.size() != 0;
  Terms terms;
  bool has_index = may_wrap;
  if (shape.is_exact() && shape.is_narrow() &&
      (!may_wrap || forms_.shape(run.index->value).is_uniform())) {
    llvm::copy(shape.offsets, terms.layout.offsets);
    llvm::copy(shape.rows, terms.layout.rows);
    if (!shape.rows.empty()) {
      terms.layout.terms |= RunLayout::has_rows;
      builder_.CreateStore(forms_.pitch(run.address),
                           field(offsetof(Stage, pitch)));
    }
  } else if (shape.is_patterned() && run.index &&
             run.index->is_all_that_varies &&
             forms_.shape(run.index->value).is_patterned()) {
    has_index = true;
  } else {
    Lanes addresses = forms_.rebuild(run.address);
    if (has_index) {
      const Lanes indices = forms_.rebuild(run.index->value);
      addresses = builder_.each([&](unsigned part) {
        return builder_.CreateSub(addresses[part],
                                  index_term(*run.index, indices[part]));
      });
    }
    builder_.store_lanes(addresses, field(offsetof(Stage, offsets)));
    terms.layout.terms |= RunLayout::own_offsets;
    terms.base = builder_.getInt64(0);
  }
  if (terms.base == nullptr) {
    terms.base = builder_.to_element(forms_.first(run.address));
    if (has_index) {
      terms.base = builder_.CreateSub(
          terms.base, index_term(*run.index, forms_.first(run.index->value)));
    }
  }
  if (has_index) {
    add_index(run, terms);
  }
  return terms;
}

llvm::Function* Staging::mover(bool is_write, uint32_t terms, int64_t bytes) {
  llvm::Module& module = builder_.module();
  const std::string name = (is_write ? "lanes.store." : "lanes.load.") +
                           std::to_string(bytes) + "." + std::to_string(terms);
  if (llvm::Function* known = module.getFunction(name)) {
    return known;
  }
  Type* pointer = builder_.getPtrTy();
  Type* word = builder_.getInt32Ty();
  Type* number = builder_.getInt64Ty();
  llvm::SmallVector<Type*> types = {pointer, pointer, pointer, word,
                                    word,    number,  number,  number};
  const auto type = [&] {
    return llvm::FunctionType::get(builder_.getVoidTy(), types, false);
  };
  auto* function = llvm::Function::Create(
      type(), llvm::GlobalValue::InternalLinkage, name, module);
  function->setCallingConv(llvm::CallingConv::PreserveAll);
  function->addFnAttr(llvm::Attribute::NoInline);
  llvm::IRBuilder<> body(
      llvm::BasicBlock::Create(module.getContext(), "", function));
  llvm::SmallVector<Value*> arguments(
      llvm::make_pointer_range(function->args()));
  arguments.append(
      {body.getInt32(is_write), body.getInt32(terms), body.getInt64(bytes)});
  types.append({word, word, number});
  body.CreateCall(module.getOrInsertFunction("__cpu_move_lanes", type()),
                  arguments);
  body.CreateRetVoid();
  return function;
}

void Staging::move(const Run& run, const Image& image, Value* lanes) {
  auto [layout, base] = find_terms(run);
  llvm::APInt origin(64, 0);
  image.base->stripAndAccumulateConstantOffsets(
      builder_.module().getDataLayout(), origin, true);
  const int64_t pitch =
      llvm::cast<llvm::ConstantInt>(image.pitch)->getSExtValue();
  for (const auto& [lane, spot] : llvm::enumerate(image.spots)) {
    layout.places[lane] =
        static_cast<int>(origin.getSExtValue() - int64_t{sizeof(Stage)} +
                         pitch * spot.row + spot.offset);
  }
  layout.offset = static_cast<int>(run.bytes.low);
  layout.guard_offset = static_cast<int>(run.guarded.low);
  layout.guard_bytes = run.guarded.size();
  layout.count = run.fields.size();
  const uint32_t terms = layout.terms;
  llvm::CallInst* guard = run.guard();
  if (guard != nullptr && !llvm::isa<llvm::Constant>(guard->getOperand(4))) {
    layout.terms |= RunLayout::own_site;
    builder_.CreateStore(forms_.first(guard->getOperand(4)),
                         field(offsetof(Stage, site)));
  }
  std::string record;
  append(record, layout);
  for (const Run::Field& each : run.fields) {
    const auto* site =
        guard != nullptr
            ? llvm::dyn_cast<llvm::ConstantInt>(each.guard->getOperand(4))
            : nullptr;
    append(record, __rt::RunField{
                       .offset = static_cast<int>(each.offset),
                       .bytes = static_cast<uint32_t>(each.bytes),
                       .guard_offset = static_cast<int>(each.guard_offset),
                       .guard_bytes = static_cast<uint32_t>(each.guard_bytes),
                       .step = each.step,
                       .site = site != nullptr ? site->getZExtValue() : 0});
  }
  llvm::Constant* data =
      llvm::ConstantDataArray::getString(builder_.getContext(), record, false);
  auto* description =
      new llvm::GlobalVariable(builder_.module(), data->getType(), true,
                               llvm::GlobalValue::PrivateLinkage, data, "run");
  description->setAlignment(llvm::Align(alignof(RunLayout)));
  call_aside(builder_, mover(run.is_write, terms, run.bytes.size()),
             {field(0), description, team_, first_thread_, lanes, base,
              guard != nullptr
                  ? builder_.to_element(forms_.first(guard->getOperand(1)))
                  : builder_.getInt64(0),
              guard != nullptr ? forms_.first(guard->getOperand(2))
                               : builder_.getInt64(-1)});
}

void Staging::report_fault(Value* lane, llvm::ArrayRef<Value*> arguments) {
  Type* number = builder_.getInt64Ty();
  call_aside(builder_,
             builder_.module().getOrInsertFunction(
                 "__cpu_lane_fault", builder_.getVoidTy(), builder_.getPtrTy(),
                 builder_.getInt32Ty(), number, number, number),
             {team_, builder_.CreateAdd(first_thread_, lane), arguments[0],
              arguments[1], arguments[2]});
}

}  // namespace metalloid::compiler::cpu
