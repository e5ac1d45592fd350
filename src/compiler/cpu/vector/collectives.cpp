#include "compiler/cpu/vector/collectives.h"

#include "compiler/cpu/vector/calls.h"
#include "compiler/passes/operations.h"
#include "prelude/cpu/lane.h"

namespace metalloid::compiler::cpu {
namespace {

using __rt::Combiner;
using Operation = llvm::AtomicRMWInst::BinOp;

/// A way to combine lanes, in which one that does not run changes nothing.
class Combination {
 public:
  Combination(LaneBuilder& builder, Combiner combiner, Type* type,
              bool is_signed)
      : builder_(builder),
        combiner_(combiner),
        type_(type),
        is_real_(type->isFloatTy() && !is_extreme()),
        is_signed_(is_signed || type->isFloatTy()) {}

  Lanes start(const Lanes& lanes, const Mask& mask) const {
    return builder_.masked(mask, encode(lanes), identity());
  }

  /// Floats are compared as integers, so that -0 is below 0 and a NaN loses.
  Lanes encode(const Lanes& lanes) const {
    if (!type_->isFloatTy() || is_real_) {
      return lanes;
    }
    return builder_.each([&](unsigned part) {
      Value* bits = builder_.CreateBitCast(
          lanes[part], builder_.part_for(builder_.getInt32Ty()));
      return builder_.CreateSelect(
          builder_.CreateFCmpUNO(lanes[part], lanes[part]),
          builder_.splat(identity())[0], flip(bits));
    });
  }

  Value* decode(Value* value) const {
    return !type_->isFloatTy() || is_real_
               ? value
               : builder_.CreateBitCast(
                     flip(value), value->getType()->getWithNewType(type_));
  }

  Value* operator()(Value* a, Value* b) const {
    using namespace llvm::Intrinsic;
    switch (combiner_) {
      case Combiner::sum:
        return is_real_ ? builder_.CreateFAdd(a, b) : builder_.CreateAdd(a, b);
      case Combiner::product:
        return is_real_ ? builder_.CreateFMul(a, b) : builder_.CreateMul(a, b);
      case Combiner::min:
        return builder_.CreateBinaryIntrinsic(is_signed_ ? smin : umin, a, b);
      case Combiner::max:
        return builder_.CreateBinaryIntrinsic(is_signed_ ? smax : umax, a, b);
      case Combiner::bit_and:
        return builder_.CreateAnd(a, b);
      case Combiner::bit_or:
        return builder_.CreateOr(a, b);
      case Combiner::bit_xor:
        break;
    }
    return builder_.CreateXor(a, b);
  }

  /// Merges neighbours, then neighbouring pairs, and so on. Registers are
  /// merged within their blocks of four, so each element has its place noted.
  Value* total(const Lanes& lanes) const {
    std::vector<Totals> level;
    for (unsigned part = 0; part < lanes.size(); ++part) {
      const int first = static_cast<int>(part * builder_.unit.part);
      level.push_back(
          {lanes[part],
           llvm::to_vector<16>(llvm::seq<int>(
               first, first + static_cast<int>(builder_.unit.part)))});
    }
    while (level.size() > 1 || level.front().places.size() > 1) {
      std::vector<Totals> next;
      for (size_t at = 0; at < level.size(); at += 2) {
        next.push_back(
            merge(llvm::ArrayRef(level).drop_front(at).take_front(2)));
      }
      level = std::move(next);
    }
    return decode(builder_.CreateExtractElement(level[0].value, uint64_t{0}));
  }

 private:
  struct Totals {
    Value* value;
    llvm::SmallVector<int, 16> places;
  };

  bool is_extreme() const {
    return combiner_ == Combiner::min || combiner_ == Combiner::max;
  }

  Value* flip(Value* bits) const {
    return builder_.CreateXor(
        bits, builder_.CreateLShr(builder_.CreateAShr(bits, 31), 1));
  }

  Value* identity() const {
    if (is_real_) {
      return llvm::ConstantFP::get(type_,
                                   combiner_ == Combiner::sum ? -0.0 : 1.0);
    }
    switch (combiner_) {
      case Combiner::product:
        return builder_.getInt32(1);
      case Combiner::min:
        return builder_.getInt32(is_signed_ ? INT32_MAX : UINT32_MAX);
      case Combiner::max:
        return builder_.getInt32(is_signed_ ? INT32_MIN : 0);
      case Combiner::bit_and:
        return builder_.getInt32(UINT32_MAX);
      default:
        return builder_.getInt32(0);
    }
  }

  Totals merge(llvm::ArrayRef<Totals> sources) const {
    const int size = static_cast<int>(sources.front().places.size());
    llvm::SmallVector<int, 32> all;
    for (const Totals& source : sources) {
      all.append(source.places);
    }
    Totals merged;
    llvm::SmallVector<int, 16> left;
    llvm::SmallVector<int, 16> right;
    for (int block = 0; block < size; block += 4) {
      for (int from = 0; from < static_cast<int>(all.size()); from += size) {
        for (int at = from + block; at < from + std::min(block + 4, size);
             ++at) {
          if (all[at] % 2 == 0) {
            left.push_back(at);
            right.push_back(
                static_cast<int>(llvm::find(all, all[at] + 1) - all.begin()));
            merged.places.push_back(all[at] / 2);
          }
        }
      }
    }
    const auto pick = [&](llvm::ArrayRef<int> places) {
      return builder_.CreateShuffleVector(sources.front().value,
                                          sources.back().value, places);
    };
    Value* earlier = pick(left);
    merged.value = (*this)(earlier, pick(right));
    return merged;
  }

  LaneBuilder& builder_;
  Combiner combiner_;
  Type* type_;
  bool is_real_;
  bool is_signed_;
};

unsigned constant_argument(const llvm::CallInst& call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(index))
      ->getZExtValue();
}

/// Blocks of 1, 2, 4... lanes swap their totals. A scan adds that of each
/// earlier block to its results.
Lanes swap_totals(LaneBuilder& builder, const Combination& combine,
                  unsigned width, Lanes totals, Lanes results) {
  for (unsigned step = 1; step < width; step *= 2) {
    llvm::SmallVector<int, 32> partners;
    uint32_t later = 0;
    for (unsigned lane = 0; lane < builder.unit.width; ++lane) {
      partners.push_back(static_cast<int>(lane ^ step));
      later |= uint32_t{(lane & step) != 0} << lane;
    }
    const Lanes others = builder.permute(totals, partners);
    const Lanes is_later = builder.conditions_of(builder.getInt32(later));
    for (unsigned part = 0; part < totals.size(); ++part) {
      if (!results.empty()) {
        results[part] = builder.CreateSelect(
            is_later[part], combine(others[part], results[part]),
            results[part]);
      }
      totals[part] = combine(totals[part], others[part]);
    }
  }
  const Lanes& wanted = results.empty() ? totals : results;
  return builder.each(
      [&](unsigned part) { return combine.decode(wanted[part]); });
}

/// A lane that does not run gives 0.
void write_shuffle(LaneBuilder& builder, Forms& forms, llvm::CallInst& call,
                   const Mask& mask) {
  Value* word = call.getArgOperand(1);
  Value* source = call.getArgOperand(2);
  const Shape& shape = forms.shape(source);
  if (shape.is_uniform()) {
    Value* lane = builder.CreateAnd(forms.first(source), 31);
    Value* runs = mask.bits == builder.getInt32(UINT32_MAX)
                      ? builder.getTrue()
                      : builder.CreateTrunc(builder.CreateLShr(mask.bits, lane),
                                            builder.getInt1Ty());
    forms.set_first(&call, builder.CreateSelect(runs, forms.at(word, lane),
                                                builder.getInt32(0)));
    return;
  }
  const Lanes words =
      builder.masked(mask, forms.lanes(word), builder.getInt32(0));
  if (shape.is_constant()) {
    llvm::SmallVector<int, 32> sources;
    for (unsigned lane = 0; lane < builder.unit.width; ++lane) {
      sources.push_back(static_cast<int>(
          (shape.known.getConstant().getZExtValue() + shape.offsets[lane]) %
          32));
    }
    forms.set_lanes(&call, builder.permute(words, sources));
    return;
  }
  const Lanes sources = forms.lanes(source);
  Value* memory = builder.scratch(0);
  builder.store_lanes(words, memory);
  forms.set_lanes(&call, builder.each([&](unsigned part) {
    Value* lanes = builder.CreateAnd(builder.CreateFreeze(sources[part]), 31);
    return builder.CreateMaskedGather(
        words[0]->getType(),
        builder.CreateGEP(builder.getInt32Ty(), memory, lanes), llvm::Align(4));
  }));
}

}  // namespace

bool write_collective(LaneBuilder& builder, Forms& forms, llvm::CallInst& call,
                      const Mask& mask) {
  const llvm::StringRef name = callee_of(&call);
  if (name == operation::ballot) {
    Value* holds = call.getArgOperand(1);
    auto* widened = llvm::dyn_cast<llvm::ZExtInst>(holds);
    const Lanes words = forms.lanes(holds);
    Value* bits = widened != nullptr && widened->getSrcTy()->isIntegerTy(1)
                      ? forms.bits(widened->getOperand(0))
                      : builder.bits_of(builder.each([&](unsigned part) {
                          return builder.CreateIsNotNull(words[part]);
                        }));
    forms.set_first(&call, builder.CreateAnd(bits, mask.bits));
    return true;
  }
  if (name == lane_operation::shuffle) {
    write_shuffle(builder, forms, call, mask);
    return true;
  }
  if (!is_reduction(name) && !is_scan(name)) {
    return false;
  }
  const Combination combine(builder,
                            static_cast<Combiner>(constant_argument(call, 1)),
                            call.getType(), name.ends_with("_int"));
  const Lanes totals = combine.start(forms.lanes(call.getArgOperand(3)), mask);
  if (forms.shape(&call).is_uniform()) {
    forms.set_first(&call, combine.total(totals));
    return true;
  }
  forms.set_lanes(
      &call, swap_totals(builder, combine, constant_argument(call, 2), totals,
                         is_scan(name) ? combine.encode(
                                             forms.lanes(call.getArgOperand(4)))
                                       : Lanes()));
  return true;
}

Value* combine_lanes(LaneBuilder& builder, Operation operation,
                     const Lanes& lanes, const Mask& mask) {
  const std::map<Operation, Combiner> combiners = {
      {Operation::Add, Combiner::sum},     {Operation::Sub, Combiner::sum},
      {Operation::And, Combiner::bit_and}, {Operation::Or, Combiner::bit_or},
      {Operation::Xor, Combiner::bit_xor}, {Operation::Min, Combiner::min},
      {Operation::UMin, Combiner::min},    {Operation::Max, Combiner::max},
      {Operation::UMax, Combiner::max}};
  const auto found = combiners.find(operation);
  if (found == combiners.end() ||
      !lanes[0]->getType()->isIntOrIntVectorTy(32)) {
    return nullptr;
  }
  const Combination combine(
      builder, found->second, builder.getInt32Ty(),
      operation == Operation::Min || operation == Operation::Max);
  return combine.total(combine.start(lanes, mask));
}

}  // namespace metalloid::compiler::cpu
