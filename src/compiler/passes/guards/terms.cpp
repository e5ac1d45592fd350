#include "compiler/passes/guards/terms.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/intervals.h"
#include "compiler/passes/operations.h"

namespace metalloid::compiler {
namespace {

using msl::Term;

// The first terms are these, and stand for all that there is no room for.
constexpr std::array<uint8_t, 5> term_widths = {1, 8, 16, 32, 64};
constexpr size_t max_terms = 60000;

// Terms are built and evaluated by recursion.
constexpr unsigned max_depth = 100;

std::optional<Term::Kind> kind_of(unsigned opcode) {
  using enum Term::Kind;
  using llvm::Instruction;
  static const std::map<unsigned, Term::Kind> kinds = {
      {Instruction::Add, add},
      {Instruction::Sub, subtract},
      {Instruction::Mul, multiply},
      {Instruction::UDiv, divide},
      {Instruction::URem, remainder},
      {Instruction::SDiv, signed_divide},
      {Instruction::SRem, signed_remainder},
      {Instruction::Shl, shift_left},
      {Instruction::LShr, shift_right},
      {Instruction::AShr, signed_shift_right},
      {Instruction::And, bit_and},
      {Instruction::Or, bit_or},
      {Instruction::Xor, bit_xor}};
  const auto found = kinds.find(opcode);
  return found != kinds.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

TermBuilder::TermBuilder(llvm::Function& function, Constants constants)
    : dominators_(function),
      post_dominators_(function),
      loops_(dominators_),
      constants_(std::move(constants)) {
  for (const uint8_t bits : term_widths) {
    unknown(bits, nullptr);
  }
}

unsigned TermBuilder::width_of(const llvm::Type& type) {
  const unsigned bits = type.isPointerTy()          ? 64
                        : type.isIntOrIntVectorTy() ? type.getScalarSizeInBits()
                                                    : 0;
  return llvm::is_contained(term_widths, bits) ? bits : 0;
}

bool TermBuilder::is_full() const { return terms_.size() >= max_terms; }

TermBuilder::Index TermBuilder::add(Term term, const llvm::Loop* loop) {
  unsigned height = 0;
  const std::array operands = {term.first, term.second, term.third};
  for (const Index operand :
       llvm::ArrayRef(operands).take_front(msl::operand_count(term.kind))) {
    height = std::max(height, height_[operand] + 1);
    if (loop == nullptr ||
        (loop_of_[operand] != nullptr && loop->contains(loop_of_[operand]))) {
      loop = loop_of_[operand];
    }
  }
  if (is_full()) {
    return llvm::find(term_widths, term.bits) - term_widths.begin();
  }
  if (height > max_depth) {
    term = {.bits = term.bits};
    height = 0;
  }
  if (term.kind != Kind::unknown) {
    const auto [found, is_new] =
        known_.try_emplace({term.kind, term.bits, term.first, term.second,
                            term.third, term.number, loop},
                           terms_.size());
    if (!is_new) {
      return found->second;
    }
  }
  terms_.push_back(term);
  loop_of_.push_back(loop);
  height_.push_back(height);
  return terms_.size() - 1;
}

TermBuilder::Index TermBuilder::unknown(unsigned bits,
                                        const llvm::BasicBlock* block) {
  return add({.bits = static_cast<uint8_t>(bits)}, loops_.getLoopFor(block));
}

TermBuilder::Index TermBuilder::constant(uint64_t number, unsigned bits) {
  return add({.kind = Kind::constant,
              .bits = static_cast<uint8_t>(bits),
              .number = number & llvm::maskTrailingOnes<uint64_t>(bits)});
}

TermBuilder::Index TermBuilder::combine(Kind kind, Index first, Index second) {
  const auto is = [&](Index term, uint64_t number) {
    return terms_[term].kind == Kind::constant && terms_[term].number == number;
  };
  if ((kind == Kind::add && is(second, 0)) ||
      (kind == Kind::multiply && is(second, 1))) {
    return first;
  }
  if (kind == Kind::add && is(first, 0)) {
    return second;
  }
  const bool is_test =
      kind == Kind::equal || kind == Kind::less || kind == Kind::signed_less;
  return add({kind, is_test ? uint8_t{1} : terms_[first].bits, first, second});
}

TermBuilder::Index TermBuilder::resize(Index term, unsigned bits,
                                       bool is_signed) {
  const Term old = terms_[term];
  if (old.bits == bits) {
    return term;
  }
  if (old.kind == Kind::constant) {
    return constant(
        is_signed ? llvm::SignExtend64(old.number, old.bits) : old.number,
        bits);
  }
  if ((old.kind == Kind::zero_extend || old.kind == Kind::sign_extend) &&
      terms_[old.first].bits == bits) {
    return old.first;
  }
  const Kind extension = is_signed ? Kind::sign_extend : Kind::zero_extend;
  return add({old.bits > bits ? Kind::truncate : extension,
              static_cast<uint8_t>(bits), term});
}

TermBuilder::Index TermBuilder::choose(Index condition, Index if_true,
                                       Index if_false) {
  const Term test = terms_[condition];
  const Index one = constant(1, 1);
  const Index zero = constant(0, 1);
  if (test.kind == Kind::bit_xor && test.second == one) {
    return choose(test.first, if_false, if_true);
  }
  if (if_false == zero) {
    return combine(Kind::bit_and, condition, if_true);
  }
  if (if_true == one) {
    return combine(Kind::bit_or, condition, if_false);
  }
  return add(
      {Kind::select, terms_[if_true].bits, condition, if_true, if_false});
}

/// The bool that an integer stands for, as `any` and `all` have them.
std::optional<TermBuilder::Index> TermBuilder::truth_in(Index term) {
  const Term shape = terms_[term];
  if (shape.bits == 1) {
    return term;
  }
  if (shape.kind == Kind::zero_extend) {
    return truth_in(shape.first);
  }
  if (shape.kind != Kind::bit_and && shape.kind != Kind::bit_or) {
    return std::nullopt;
  }
  const std::optional<Index> first =
      height_[term] < max_depth / 4 ? truth_in(shape.first) : std::nullopt;
  const std::optional<Index> second =
      first ? truth_in(shape.second) : std::nullopt;
  return first && second ? std::optional(combine(shape.kind, *first, *second))
                         : std::nullopt;
}

TermBuilder::Index TermBuilder::compare(llvm::CmpInst::Predicate predicate,
                                        Index a, Index b) {
  using llvm::CmpInst;
  if (predicate == CmpInst::ICMP_NE ||
      CmpInst::isNonStrictPredicate(predicate)) {
    return combine(Kind::bit_xor,
                   compare(CmpInst::getInversePredicate(predicate), a, b),
                   constant(1, 1));
  }
  if (predicate == CmpInst::ICMP_EQ) {
    const std::optional<Index> truth = truth_in(a);
    if (truth && b == constant(0, terms_[a].bits)) {
      return combine(Kind::bit_xor, *truth, constant(1, 1));
    }
    return combine(Kind::equal, a, b);
  }
  if (llvm::ICmpInst::isGT(predicate)) {
    std::swap(a, b);
  }
  return combine(CmpInst::isSigned(predicate) ? Kind::signed_less : Kind::less,
                 a, b);
}

/// A counter is below its bound only in the loop's body.
bool TermBuilder::is_visible(Index term, const llvm::BasicBlock& user) const {
  const llvm::Loop* loop = loop_of_[term];
  return loop == nullptr ||
         (loop->contains(&user) &&
          (loop->getHeader() != &user || !counters_.lookup(loop)));
}

TermBuilder::Index TermBuilder::term_of(llvm::Value* value,
                                        const llvm::BasicBlock& user,
                                        unsigned lane) {
  const unsigned bits = width_of(*value->getType());
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  const llvm::BasicBlock* block =
      instruction != nullptr ? instruction->getParent() : nullptr;
  if (llvm::isa<llvm::UndefValue>(value) || depth_ > max_depth) {
    return unknown(bits, &user);
  }
  auto found = built_.find({value, lane});
  if (found == built_.end()) {
    ++depth_;
    const std::optional<Index> made =
        build(*value, lane, block != nullptr ? *block : user);
    --depth_;
    const Index term = made ? *made : unknown(bits, block);
    found = built_.try_emplace({value, lane}, term).first;
  }
  return is_visible(found->second, user) ? found->second : unknown(bits, &user);
}

std::optional<TermBuilder::Index> TermBuilder::build(
    llvm::Value& value, unsigned lane, const llvm::BasicBlock& block) {
  const unsigned bits = width_of(*value.getType());
  if (auto* address = llvm::dyn_cast<llvm::GEPOperator>(&value)) {
    return build_address(*address, block);
  }
  if (auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastOperator>(&value)) {
    return term_of(cast->getPointerOperand(), block);
  }
  if (value.getType()->isPointerTy() &&
      llvm::isa<llvm::Argument, llvm::GlobalVariable, llvm::AllocaInst>(
          value)) {
    return constant(0);
  }
  if (auto* known = llvm::dyn_cast<llvm::Constant>(&value)) {
    const auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(
        value.getType()->isVectorTy() ? known->getAggregateElement(lane)
                                      : known);
    return number != nullptr
               ? std::optional(constant(number->getZExtValue(), bits))
               : std::nullopt;
  }
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(&value);
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&value)) {
    return build_phi(*phi, lane);
  }
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(&value)) {
    return build_call(*call, lane);
  }
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) {
    return build_load(*load, lane);
  }
  if (instruction == nullptr || instruction->getNumOperands() == 0) {
    return std::nullopt;
  }
  const auto operand = [&](unsigned index) {
    llvm::Value* given = instruction->getOperand(index);
    return term_of(given, block, given->getType()->isVectorTy() ? lane : 0);
  };
  const llvm::Type& source = *instruction->getOperand(0)->getType();
  if (source.isPointerTy() || width_of(source) == 0) {
    return std::nullopt;
  }
  if (const auto kind = kind_of(instruction->getOpcode())) {
    return combine(*kind, operand(0), operand(1));
  }
  if (llvm::isa<llvm::ZExtInst, llvm::SExtInst, llvm::TruncInst>(value)) {
    return resize(operand(0), bits, llvm::isa<llvm::SExtInst>(value));
  }
  if (const auto* test = llvm::dyn_cast<llvm::ICmpInst>(&value)) {
    return compare(test->getPredicate(), operand(0), operand(1));
  }
  if (llvm::isa<llvm::SelectInst>(value)) {
    return choose(operand(0), operand(1), operand(2));
  }
  return llvm::isa<llvm::FreezeInst>(value) ? operand(0)
                                            : build_lane(*instruction, lane);
}

std::optional<TermBuilder::Index> TermBuilder::build_lane(
    llvm::Instruction& mover, unsigned lane) {
  const llvm::BasicBlock& block = *mover.getParent();
  const auto* vector =
      llvm::dyn_cast<llvm::FixedVectorType>(mover.getOperand(0)->getType());
  if (vector == nullptr) {
    return std::nullopt;
  }
  const unsigned count = vector->getNumElements();
  if (const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&mover)) {
    const auto from = static_cast<unsigned>(shuffle->getMaskValue(lane));
    return from < 2 * count
               ? std::optional(term_of(mover.getOperand(from / count), block,
                                       from % count))
               : std::nullopt;
  }
  const auto* place = llvm::dyn_cast<llvm::ConstantInt>(
      mover.getOperand(mover.getNumOperands() - 1));
  if (place == nullptr || place->getValue().uge(count)) {
    return std::nullopt;
  }
  if (llvm::isa<llvm::ExtractElementInst>(mover)) {
    return term_of(mover.getOperand(0), block, place->getZExtValue());
  }
  if (llvm::isa<llvm::InsertElementInst>(mover)) {
    return place->equalsInt(lane) ? term_of(mover.getOperand(1), block)
                                  : term_of(mover.getOperand(0), block, lane);
  }
  return std::nullopt;
}

std::optional<TermBuilder::Index> TermBuilder::build_address(
    llvm::GEPOperator& address, const llvm::BasicBlock& block) {
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> indices;
  llvm::APInt fixed(64, 0);
  if (address.getPointerAddressSpace() != 0 ||
      !address.collectOffset(block.getDataLayout(), 64, indices, fixed)) {
    return std::nullopt;
  }
  Index offset = term_of(address.getPointerOperand(), block);
  for (const auto& [index, scale] : indices) {
    if (width_of(*index->getType()) == 0) {
      return std::nullopt;
    }
    offset =
        combine(Kind::add, offset,
                combine(Kind::multiply, resize(term_of(index, block), 64, true),
                        constant(scale.getZExtValue())));
  }
  return combine(Kind::add, offset, constant(fixed.getZExtValue()));
}

std::optional<TermBuilder::Index> TermBuilder::build_call(llvm::CallInst& call,
                                                          unsigned lane) {
  const llvm::BasicBlock& block = *call.getParent();
  const llvm::StringRef name = call.getCalledOperand()->getName();
  const auto built_in = [&](uint64_t which, uint64_t axis) {
    return add({.kind = Kind::built_in,
                .first = static_cast<Index>(axis),
                .number = which});
  };
  uint64_t which = 0;
  uint64_t axis = 0;
  using llvm::PatternMatch::m_ConstantInt;
  if (name == operation::built_in &&
      llvm::PatternMatch::match(call.getArgOperand(0), m_ConstantInt(which)) &&
      llvm::PatternMatch::match(call.getArgOperand(1), m_ConstantInt(axis))) {
    return built_in(which, axis);
  }
  if (name == operation::lane) {
    return resize(
        built_in(uint64_t(msl::BuiltIn::thread_index_in_simdgroup), 0), 32,
        false);
  }
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&call)) {
    const Index a = term_of(extreme->getLHS(), block, lane);
    const Index b = term_of(extreme->getRHS(), block, lane);
    return choose(compare(extreme->getPredicate(), a, b), a, b);
  }
  const bool is_any =
      call.getIntrinsicID() == llvm::Intrinsic::vector_reduce_or;
  if (is_any || call.getIntrinsicID() == llvm::Intrinsic::vector_reduce_and) {
    llvm::Value* vector = call.getArgOperand(0);
    Index total = term_of(vector, block, 0);
    for (const unsigned next :
         llvm::seq(1U, llvm::cast<llvm::FixedVectorType>(vector->getType())
                           ->getNumElements())) {
      total = combine(is_any ? Kind::bit_or : Kind::bit_and, total,
                      term_of(vector, block, next));
    }
    return total;
  }
  return std::nullopt;
}

std::optional<TermBuilder::Index> TermBuilder::build_load(llvm::LoadInst& load,
                                                          unsigned lane) {
  const unsigned bits = width_of(*load.getType());
  llvm::APInt offset(64, 0);
  if (!load.isSimple() || load.getType()->isPointerTy() || bits == 1 ||
      load.getPointerAddressSpace() != 0) {
    return std::nullopt;
  }
  const auto found = constants_.find(
      load.getPointerOperand()->stripAndAccumulateConstantOffsets(
          load.getDataLayout(), offset, /*AllowNonInbounds=*/true));
  if (found == constants_.end() || offset.getActiveBits() > 32) {
    return std::nullopt;
  }
  return add({.kind = Kind::argument,
              .bits = static_cast<uint8_t>(bits),
              .first = static_cast<Index>(found->second),
              .number = offset.getZExtValue() + uint64_t{lane} * bits / 8});
}

std::vector<llvm::Argument*> arguments_of(const msl::Entry& entry,
                                          llvm::Function& kernel,
                                          unsigned first) {
  std::vector<llvm::Argument*> arguments;
  arguments.reserve(entry.parameters.size());
  for (const msl::EntryParameter& parameter : entry.parameters) {
    arguments.push_back(parameter.built_in ? nullptr : kernel.getArg(first++));
  }
  return arguments;
}

TermBuilder::Constants unchanging_arguments(const msl::Entry& entry,
                                            llvm::Function& kernel) {
  TermBuilder::Constants constants;
  const std::vector<llvm::Argument*> arguments = arguments_of(entry, kernel);
  for (const auto [index, parameter] : llvm::enumerate(entry.parameters)) {
    if (parameter.space == msl::AddressSpace::constant &&
        !parameter.is_written) {
      constants[arguments[index]] = index;
    }
  }
  return constants;
}

}  // namespace metalloid::compiler
