#include "compiler/cpu/vector/images.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

#include <deque>

#include "compiler/cpu/vector/calls.h"
#include "compiler/cpu/vector/marks.h"

namespace metalloid::compiler::cpu {
namespace {

constexpr int64_t word_bytes = 4;

// Shuffles are cheapest within 16 bytes.
constexpr unsigned block_words = 4;

// They are done twice if their results are wanted in lanes too.
constexpr int max_untransposed_steps = 6;

bool is_contiguous(llvm::ArrayRef<Spot> spots, int64_t unit) {
  return llvm::all_of(llvm::enumerate(spots), [&](const auto& each) {
    return each.value().is_at(spots.front(),
                              static_cast<int64_t>(each.index()) * unit);
  });
}

size_t count_places(llvm::ArrayRef<Spot> spots) {
  return llvm::count_if(llvm::enumerate(spots), [&](const auto& each) {
    return llvm::none_of(spots.take_front(each.index()), [&](const Spot& spot) {
      return spot.is_at(each.value());
    });
  });
}

/// The lanes whose `count` words are in one register before a transposition.
Spots spots_of_register(llvm::ArrayRef<Spot> spots, unsigned count,
                        unsigned number) {
  const unsigned each = block_words / count;
  Spots chosen;
  for (size_t block = 0; block < spots.size(); block += block_words) {
    llvm::append_range(chosen,
                       spots.slice(block + size_t{number} * each, each));
  }
  return chosen;
}

unsigned size_of(const Value* vector) {
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

}  // namespace

void Transposer::begin(const Image& image, const Run& run) {
  image_ = &image;
  run_ = &run;
  rows_.clear();
  builder_.mark(object_mark, run.object);
}

void Transposer::end() { builder_.mark(object_mark, std::nullopt); }

Value* Transposer::address(const Spot& spot, int64_t offset) {
  Value*& row = rows_[spot.row];
  if (row == nullptr) {
    row = spot.row == 0 ? image_->base
                        : builder_.CreatePtrAdd(
                              image_->base,
                              builder_.CreateMul(image_->pitch,
                                                 builder_.getInt64(spot.row)));
  }
  return builder_.offset(row, spot.offset + offset);
}

/// The type of `count` units, in elements of at most a word.
Type* Transposer::words(int64_t unit_bytes, size_t count) {
  const int64_t element = std::min(unit_bytes, word_bytes);
  return llvm::FixedVectorType::get(builder_.getIntNTy(8 * element),
                                    count * (unit_bytes / element));
}

/// Picks the units out of one or two stretches of memory, if that can be done.
Value* Transposer::load_windows(llvm::ArrayRef<Spot> spots, int64_t offset,
                                int64_t unit) {
  const int64_t element = std::min(unit, word_bytes);
  const size_t allowed = std::min<size_t>(2, count_places(spots) - 1);
  const int64_t widest = std::max<int64_t>(
      16, std::min<int64_t>(unit * static_cast<int64_t>(spots.size()),
                            word_bytes * builder_.unit.part));
  Spots sorted(spots);
  llvm::sort(sorted, [](const Spot& a, const Spot& b) {
    return std::tie(a.row, a.offset) < std::tie(b.row, b.offset);
  });
  for (size_t most = 1; most <= std::max<size_t>(allowed, 1); ++most) {
    for (int64_t bytes = unit; bytes <= widest; bytes *= 2) {
      Spots windows;
      const auto place_of = [&](const Spot& spot) -> int64_t {
        for (const auto& [number, window] : llvm::enumerate(windows)) {
          const int64_t at = spot.offset + offset - window.offset;
          if (spot.row == window.row && at >= 0 && at + unit <= bytes &&
              at % element == 0) {
            return (static_cast<int64_t>(number) * bytes + at) / element;
          }
        }
        return -1;
      };
      const bool fits = llvm::all_of(sorted, [&](const Spot& spot) {
        if (place_of(spot) >= 0) {
          return true;
        }
        Run::Span row = {spot.offset, spot.offset};
        for (const Spot& other : image_->spots) {
          if (other.row == spot.row) {
            row = {std::min(row.low, other.offset),
                   std::max(row.high, other.offset)};
          }
        }
        const int64_t start =
            std::min(spot.offset + offset, row.high + run_->bytes.high - bytes);
        windows.push_back({spot.row, start});
        return windows.size() <= most && start >= row.low + run_->bytes.low &&
               place_of(spot) >= 0;
      });
      if (!fits) {
        continue;
      }
      Registers loaded;
      for (const Spot& window : windows) {
        loaded.push_back(
            builder_.CreateAlignedLoad(words(element, bytes / element),
                                       address(window, 0), llvm::Align(1)));
      }
      llvm::SmallVector<int, 16> places;
      for (const Spot& spot : spots) {
        for (int64_t at = 0; at < unit / element; ++at) {
          places.push_back(static_cast<int>(place_of(spot) + at));
        }
      }
      return builder_.CreateShuffleVector(loaded.front(), loaded.back(),
                                          places);
    }
  }
  return nullptr;
}

Value* Transposer::load_units(llvm::ArrayRef<Spot> spots, int64_t offset,
                              int64_t unit) {
  const auto load_as = [&](Type* type, const Spot& spot) {
    return builder_.CreateAlignedLoad(type, address(spot, offset),
                                      llvm::Align(1));
  };
  Type* type = words(unit, spots.size());
  if (is_contiguous(spots, unit)) {
    return load_as(type, spots.front());
  }
  if (unit <= 8 && count_places(spots) == 1) {
    return builder_.CreateBitCast(
        builder_.CreateVectorSplat(
            spots.size(), load_as(builder_.getIntNTy(8 * unit), spots.front())),
        type);
  }
  if (Value* picked = load_windows(spots, offset, unit)) {
    return picked;
  }
  const size_t half = spots.size() / 2;
  if (unit <= 8 && static_cast<int64_t>(spots.size()) * unit <= 16 &&
      count_places(spots) > half && !is_contiguous(spots.take_front(2), unit)) {
    Type* element = builder_.getIntNTy(8 * unit);
    Value* result =
        llvm::PoisonValue::get(llvm::FixedVectorType::get(element, half * 2));
    for (const auto& [lane, spot] : llvm::enumerate(spots)) {
      result =
          builder_.CreateInsertElement(result, load_as(element, spot), lane);
    }
    return builder_.CreateBitCast(result, type);
  }
  Value* low = load_units(spots.take_front(half), offset, unit);
  Value* high = load_units(spots.drop_front(half), offset, unit);
  return builder_.CreateShuffleVector(
      low, high, llvm::createSequentialMask(0, 2 * size_of(low), 0));
}

/// In each block, takes these of the four words of `a` and the four of `b`.
Value* Transposer::shuffle_blocks(Value* a, Value* b,
                                  std::array<int, 4> block) {
  const int size = static_cast<int>(size_of(a));
  llvm::SmallVector<int, 16> places;
  for (int start = 0; start < size; start += block_words) {
    for (const int place : block) {
      places.push_back(start + place % 4 + place / 4 * size);
    }
  }
  return builder_.CreateShuffleVector(a, b, places);
}

/// What is done alike to each word of a run can be done before a transposition
/// as well as after it. Empty unless that makes one needless.
Transposer::Registers Transposer::untransposed(const Registers& columns,
                                               int& steps_left) {
  if (const auto known = untransposed_.find(columns);
      known != untransposed_.end()) {
    return known->second;
  }
  if (llvm::all_equal(columns)) {
    return llvm::getSplatValue(columns[0]) != nullptr ? columns : Registers();
  }
  if (llvm::all_of(columns, [&](const Value* column) {
        return llvm::getSplatValue(column) != nullptr &&
               llvm::getSplatValue(column) == llvm::getSplatValue(columns[0]);
      })) {
    return columns;
  }
  const auto* model = llvm::dyn_cast<Instruction>(columns[0]);
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(columns[0]);
  const auto is_alike = [&](const Value* column) {
    const auto* step = llvm::dyn_cast<Instruction>(column);
    return step != nullptr && step->isSameOperationAs(model) &&
           step->hasSameSubclassOptionalData(model) &&
           callee_of(step) == callee_of(model);
  };
  const bool is_elementwise =
      call != nullptr ? llvm::isTriviallyVectorizable(call->getIntrinsicID())
                      : llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator,
                                  llvm::CastInst>(columns[0]);
  steps_left -= llvm::isa<llvm::BitCastInst>(columns[0]) ? 0 : 1;
  if (!is_elementwise || steps_left < 0 || !llvm::all_of(columns, is_alike)) {
    return {};
  }
  llvm::SmallVector<Registers, 3> inputs;
  for (const llvm::Use& input : inputs_of(*model)) {
    Registers operands;
    for (Value* column : columns) {
      operands.push_back(
          llvm::cast<Instruction>(column)->getOperand(input.getOperandNo()));
    }
    if (!input->getType()->isVectorTy() ||
        size_of(input) != size_of(columns[0]) ||
        inputs.emplace_back(untransposed(operands, steps_left)).empty()) {
      return {};
    }
  }
  Registers rows;
  for (size_t row = 0; row < columns.size(); ++row) {
    Instruction* step = model->clone();
    for (const auto& [index, input] : llvm::enumerate(inputs)) {
      step->setOperand(index, input[row]);
    }
    rows.push_back(builder_.Insert(step));
  }
  return rows;
}

/// Between registers of whole runs and registers of one word of each run.
Transposer::Registers Transposer::transpose(const Registers& registers,
                                            bool is_load) {
  if (int steps_left = max_untransposed_steps;
      !is_load && registers.size() > 1) {
    if (const Registers rows = untransposed(registers, steps_left);
        !rows.empty()) {
      return rows;
    }
  }
  const auto both = [&](Value* a, Value* b, std::array<int, 4> first,
                        std::array<int, 4> second) {
    Value* low = shuffle_blocks(a, b, first);
    return Registers{low, shuffle_blocks(a, b, second)};
  };
  const auto interleave = [&](Value* a, Value* b) {
    return both(a, b, {0, 4, 1, 5}, {2, 6, 3, 7});
  };
  Registers result = registers;
  if (registers.size() == 2) {
    result = is_load ? both(result[0], result[1], {0, 2, 4, 6}, {1, 3, 5, 7})
                     : interleave(result[0], result[1]);
  } else if (registers.size() == 4) {
    const Registers front = interleave(result[0], result[1]);
    const Registers back = interleave(result[2], result[3]);
    result = both(front[0], back[0], {0, 1, 4, 5}, {2, 3, 6, 7});
    result.append(both(front[1], back[1], {0, 1, 4, 5}, {2, 3, 6, 7}));
  }
  // What has been folded to another value may not come after these registers.
  if (is_load && llvm::all_of(result, llvm::IsaPred<llvm::ShuffleVectorInst>)) {
    untransposed_[result] = registers;
  }
  return result;
}

Transposer::Registers Transposer::load_words(llvm::ArrayRef<Spot> spots,
                                             int64_t offset, unsigned count) {
  Registers registers;
  for (unsigned number = 0; number < count; ++number) {
    registers.push_back(load_units(spots_of_register(spots, count, number),
                                   offset, count * word_bytes));
  }
  return transpose(registers, true);
}

Transposer::Registers Transposer::load_part(llvm::ArrayRef<Spot> spots) {
  const Run::Span span = run_->bytes;
  const int64_t word = span.size() >= word_bytes ? word_bytes : 2;
  const auto word_of = [&](const Run::Field& field) -> std::optional<int64_t> {
    const int64_t start = std::min(
        field.offset - (field.offset - span.low) % word, span.high - word);
    return span.size() > field.bytes &&
                   field.offset + field.bytes <= start + word
               ? std::optional(start)
               : std::nullopt;
  };
  std::map<int64_t, Value*> loaded;
  for (const Run::Field& field : run_->fields) {
    if (const std::optional<int64_t> start = word_of(field)) {
      loaded[*start] = nullptr;
    }
  }
  const bool is_broadcast = count_places(spots) <= 2;
  for (auto& [start, column] : loaded) {
    if (column != nullptr) {
      continue;
    }
    const auto wants = [&, at = start](int64_t later) {
      return !is_broadcast && word == word_bytes &&
             loaded.contains(at + later * word);
    };
    const unsigned count =
        start + 4 * word <= span.high && wants(1) + wants(2) + wants(3) >= 2 ? 4
        : wants(1) ? 2
                   : 1;
    const Registers columns = count == 1
                                  ? Registers{load_units(spots, start, word)}
                                  : load_words(spots, start, count);
    for (unsigned number = 0; number < count; ++number) {
      if (const auto found = loaded.find(start + number * word);
          found != loaded.end()) {
        found->second = columns[number];
      }
    }
  }
  Registers values;
  for (const Run::Field& field : run_->fields) {
    Type* type = builder_.part_for(field.access->getType());
    const std::optional<int64_t> start = word_of(field);
    if (!start) {
      values.push_back(builder_.CreateBitCast(
          load_units(spots, field.offset, field.bytes), type));
      continue;
    }
    Value* bits = builder_.CreateTrunc(
        builder_.CreateLShr(loaded[*start], 8 * (field.offset - *start)),
        builder_.part_for(builder_.getIntNTy(8 * field.bytes)));
    values.push_back(builder_.CreateBitCast(bits, type));
    origins_[values.back()] = {loaded[*start], field.offset - *start};
  }
  return values;
}

Lanes Transposer::load(const Image& image, const Run& run) {
  begin(image, run);
  const VectorUnit& unit = builder_.unit;
  Lanes values(run.fields.size() * unit.parts());
  builder_.for_each_part([&](unsigned part) {
    const Registers fields = load_part(
        llvm::ArrayRef(image.spots).slice(size_t{part} * unit.part, unit.part));
    for (const auto& [field, value] : llvm::enumerate(fields)) {
      values[field * unit.parts() + part] = value;
    }
  });
  loads_[values.front()] = {image, run, values,
                            &builder_.GetInsertBlock()->back()};
  end();
  return values;
}

void Transposer::store_units(Value* units, llvm::ArrayRef<Spot> spots,
                             int64_t offset, int64_t unit) {
  const auto is_active = std::mem_fn(&Spot::is_active);
  if (llvm::none_of(spots, is_active)) {
    return;
  }
  const unsigned size = size_of(units);
  const auto each = static_cast<unsigned>(size / spots.size());
  auto order = llvm::to_vector<16>(llvm::seq<unsigned>(spots.size()));
  llvm::stable_sort(order, [&](unsigned a, unsigned b) {
    return spots[a].offset < spots[b].offset;
  });
  Spots sorted;
  llvm::SmallVector<int, 16> places;
  for (const unsigned lane : order) {
    sorted.push_back(spots[lane]);
    places.append(llvm::createSequentialMask(lane * each, each, 0));
  }
  if (llvm::all_of(spots, is_active) && is_contiguous(sorted, unit)) {
    builder_.CreateAlignedStore(
        size == 1 ? builder_.CreateExtractElement(units, uint64_t{0})
                  : builder_.CreateShuffleVector(units, places),
        address(sorted.front(), offset), llvm::Align(1));
    return;
  }
  const size_t half = spots.size() / 2;
  const bool has_pairs = is_contiguous(spots.take_front(2), unit) &&
                         llvm::all_of(spots.take_front(2), is_active);
  if (each == 1 && !has_pairs && unit * size <= 16) {
    for (const auto& [lane, spot] : llvm::enumerate(spots)) {
      if (spot.is_active) {
        builder_.CreateAlignedStore(builder_.CreateExtractElement(units, lane),
                                    address(spot, offset), llvm::Align(1));
      }
    }
    return;
  }
  for (const unsigned side : {0, 1}) {
    store_units(
        builder_.CreateShuffleVector(
            units, llvm::createSequentialMask(side * size / 2, size / 2, 0)),
        spots.slice(side * half, half), offset, unit);
  }
}

void Transposer::store_words(const Registers& columns,
                             llvm::ArrayRef<Spot> spots, int64_t offset) {
  const auto count = static_cast<unsigned>(columns.size());
  for (const auto& [number, units] :
       llvm::enumerate(transpose(columns, false))) {
    store_units(units, spots_of_register(spots, count, number), offset,
                count * word_bytes);
  }
}

/// Fields that lie side by side, as one integer.
Value* Transposer::pack(llvm::ArrayRef<Run::Field> fields,
                        llvm::ArrayRef<Value*> values) {
  const int64_t start = fields.front().offset;
  Type* type = builder_.part_for(builder_.getIntNTy(
      8 * (fields.back().offset + fields.back().bytes - start)));
  Value* whole = origins_.lookup(values.front()).word;
  Value* packed = llvm::Constant::getNullValue(type);
  for (const auto& [field, value] : llvm::zip_equal(fields, values)) {
    const Origin origin = origins_.lookup(value);
    if (origin.word != whole || origin.offset != field.offset - start) {
      whole = nullptr;
    }
    Value* bits = builder_.CreateBitCast(
        value, builder_.part_for(builder_.getIntNTy(8 * field.bytes)));
    packed = builder_.CreateOr(
        packed, builder_.CreateShl(builder_.CreateZExt(bits, type),
                                   8 * (field.offset - start)));
  }
  return whole != nullptr && whole->getType() == type ? whole : packed;
}

void Transposer::store_part(llvm::ArrayRef<Spot> spots,
                            const Registers& values) {
  const llvm::ArrayRef<Run::Field> fields = run_->fields;
  Registers columns;
  int64_t start = 0;
  const auto flush = [&] {
    for (llvm::ArrayRef<Value*> rest = columns; !rest.empty();) {
      const size_t count = llvm::bit_floor(rest.size());
      store_words(Registers(rest.take_front(count)), spots, start);
      start += static_cast<int64_t>(count) * word_bytes;
      rest = rest.drop_front(count);
    }
    columns.clear();
  };
  for (size_t first = 0; first < fields.size();) {
    // As many fields as make a word, or else a power of two.
    size_t count = 1;
    int64_t bytes = fields[first].bytes;
    for (size_t last = first + 1; last < fields.size(); ++last) {
      const int64_t more =
          fields[last].offset + fields[last].bytes - fields[first].offset;
      if (more == 2 || more == word_bytes) {
        count = last - first + 1;
        bytes = more;
      } else if (more > word_bytes) {
        break;
      }
    }
    Value* packed = pack(fields.slice(first, count),
                         llvm::ArrayRef(values).slice(first, count));
    if (bytes == word_bytes) {
      start = columns.empty() ? fields[first].offset : start;
      columns.push_back(packed);
    }
    if (bytes != word_bytes || columns.size() == block_words) {
      flush();
    }
    if (bytes != word_bytes) {
      store_units(builder_.CreateBitCast(packed, words(bytes, spots.size())),
                  spots, fields[first].offset, bytes);
    }
    first += count;
  }
  flush();
}

/// Whole registers, if the fields are those of one load, in the same order.
bool Transposer::copy(const Image& image, const Run& run,
                      llvm::ArrayRef<Lanes> fields) {
  const auto found = loads_.find(fields.front().front());
  if (found == loads_.end()) {
    return false;
  }
  const Load& from = found->second;
  Lanes values;
  for (const Lanes& field : fields) {
    values.append(field);
  }
  if (values != from.values || run.bytes.size() != from.run.bytes.size() ||
      !llvm::equal(run.fields, from.run.fields, [&](auto& a, auto& b) {
        return a.offset - run.bytes.low == b.offset - from.run.bytes.low;
      })) {
    return false;
  }
  const int64_t widest = word_bytes * builder_.unit.part;
  const int64_t size = run.bytes.size();
  llvm::SmallVector<std::pair<size_t, int64_t>> stretches;
  for (size_t lane = 0; lane < image.spots.size(); ++lane) {
    if (lane == 0 || !image.spots[lane].is_at(image.spots[lane - 1], size) ||
        !from.image.spots[lane].is_at(from.image.spots[lane - 1], size)) {
      stretches.emplace_back(lane, 0);
    }
    stretches.back().second += size;
  }
  if (!llvm::all_of(image.spots, std::mem_fn(&Spot::is_active)) ||
      llvm::any_of(stretches, [&](auto& each) { return each.second < 16; })) {
    return false;
  }
  const auto for_each_piece = [&](auto move) {
    for (const auto& [lane, bytes] : stretches) {
      builder_.mark(part_mark, lane / builder_.unit.part);
      for (int64_t at = 0; at < bytes;) {
        const auto piece = static_cast<int64_t>(
            llvm::bit_floor<uint64_t>(std::min(widest, bytes - at)));
        move(words(piece, 1),
             address(image_->spots[lane], run_->bytes.low + at));
        at += piece;
      }
    }
    builder_.mark(part_mark, std::nullopt);
    end();
  };
  llvm::BasicBlock* here = builder_.GetInsertBlock();
  builder_.SetInsertPoint(from.last->getParent(),
                          std::next(from.last->getIterator()));
  begin(from.image, from.run);
  std::deque<Value*> pieces;
  for_each_piece([&](Type* type, Value* source) {
    pieces.push_back(builder_.CreateAlignedLoad(type, source, llvm::Align(1)));
  });
  builder_.SetInsertPoint(here);
  begin(image, run);
  for_each_piece([&](Type* /*type*/, Value* target) {
    builder_.CreateAlignedStore(pieces.front(), target, llvm::Align(1));
    pieces.pop_front();
  });
  return true;
}

void Transposer::store(const Image& image, const Run& run,
                       llvm::ArrayRef<Lanes> fields) {
  if (copy(image, run, fields)) {
    return;
  }
  begin(image, run);
  const VectorUnit& unit = builder_.unit;
  builder_.for_each_part([&](unsigned part) {
    Registers values;
    for (const Lanes& field : fields) {
      values.push_back(field[part]);
    }
    store_part(
        llvm::ArrayRef(image.spots).slice(size_t{part} * unit.part, unit.part),
        values);
  });
  end();
}

}  // namespace metalloid::compiler::cpu
