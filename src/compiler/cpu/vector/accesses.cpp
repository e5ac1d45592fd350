#include "compiler/cpu/vector/accesses.h"

#include "compiler/cpu/vector/calls.h"
#include "compiler/cpu/vector/prefetches.h"

namespace metalloid::compiler::cpu {
namespace {

// The smallest that any processor has.
constexpr int64_t page_bytes = 4096;

// Each takes an instruction a lane, so further ones go by the stage.
constexpr unsigned max_scattered_stores = 16;

/// Of the offsets of all lanes, and the last row.
struct Extent {
  Run::Span offsets;
  int64_t last_row = 0;

  explicit Extent(const Spots& spots)
      : offsets{spots.front().offset, spots.front().offset} {
    for (const Spot& spot : spots) {
      offsets = {std::min(offsets.low, spot.offset),
                 std::max(offsets.high, spot.offset)};
      last_row = std::max(last_row, spot.row);
    }
  }
};

bool are_apart(const Spots& spots, const Run& run) {
  for (size_t a = 0; a < spots.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      if (spots[a].is_active && spots[b].is_active &&
          spots[a].row == spots[b].row &&
          std::abs(spots[a].offset - spots[b].offset) < run.bytes.size()) {
        return false;
      }
    }
  }
  return true;
}

bool is_one_stretch(const Spots& spots, const Run& run, const Mask& mask) {
  const int64_t bytes = run.bytes.size();
  return run.fields.size() == 1 && !mask.is_known() &&
         llvm::all_of(llvm::enumerate(spots), [&](const auto& each) {
           return each.value().is_at(
               spots.front(), static_cast<int64_t>(each.index()) * bytes);
         });
}

/// All lanes of such an array are there, whichever of them run.
bool is_interleaved(const Run& run, const Shape& address) {
  const auto* array = llvm::dyn_cast<llvm::AllocaInst>(run.root);
  return array != nullptr && array->hasMetadata(interleaved_metadata) &&
         address.is_exact() && address.rows.empty() &&
         llvm::all_of(llvm::enumerate(address.offsets), [&](const auto& each) {
           return each.value() ==
                  static_cast<int64_t>(each.index()) * run.bytes.size();
         });
}

Value* stored_value(const Run::Field& field) {
  return llvm::cast<llvm::StoreInst>(field.access)->getValueOperand();
}

}  // namespace

/// A lane that cannot be running is given the place of one that can.
Image AccessWriter::image_of(const Run& run, const Mask& mask) {
  const Shape& shape = forms_.shape(run.address);
  Image image = {forms_.first(run.address), forms_.pitch(run.address), {}};
  image.base = builder_.CreateAddrSpaceCast(image.base, builder_.getPtrTy());
  unsigned source = llvm::countr_zero(mask.possible);
  for (unsigned lane = 0; lane < builder_.unit.width; ++lane) {
    const bool is_active = (mask.possible >> lane & 1) != 0;
    source = is_active ? lane : source;
    image.spots.push_back({at_lane(shape.rows, source),
                           at_lane(shape.offsets, source), is_active});
  }
  return image;
}

Value* AccessWriter::is_within(const Run& run, const Image& image) {
  const Extent extent(image.spots);
  Value* start = builder_.to_element(forms_.first(run.guard()->getOperand(1)));
  Value* size = forms_.first(run.guard()->getOperand(2));
  Value* offset = builder_.CreateAdd(
      builder_.CreateSub(builder_.to_element(image.base), start),
      builder_.getInt64(extent.offsets.low + run.guarded.low));
  Value* span = builder_.getInt64(extent.offsets.size() + run.guarded.size());
  if (extent.last_row != 0) {
    // A pitch that is negative or huge fits no array.
    Value* pitch = builder_.CreateBinaryIntrinsic(
        llvm::Intrinsic::umin, image.pitch,
        builder_.getInt64((int64_t{1} << 62) / extent.last_row));
    span = builder_.CreateAdd(
        span, builder_.CreateMul(pitch, builder_.getInt64(extent.last_row)));
  }
  return builder_.CreateICmpULT(offset, count_starts(size, span));
}

/// The offsets at which `span` bytes fit. It is worked out where the size is,
/// and so outside any loop, if the span is known.
Value* AccessWriter::count_starts(Value* size, Value* span) {
  const llvm::IRBuilderBase::InsertPointGuard restore(builder_);
  if (llvm::isa<llvm::CallInst>(size) && llvm::isa<llvm::Constant>(span)) {
    auto* source = llvm::cast<Instruction>(size);
    builder_.SetInsertPoint(source->getParent(),
                            std::next(source->getIterator()));
  }
  return builder_.CreateBinaryIntrinsic(
      llvm::Intrinsic::usub_sat, builder_.CreateAdd(size, builder_.getInt64(1)),
      span);
}

/// Then all of it can be read, since an active lane's part can.
Value* AccessWriter::is_on_one_page(const Run& run, const Image& image) {
  const Extent extent(image.spots);
  const int64_t span = extent.offsets.size() + run.bytes.size();
  if (extent.last_row != 0 || span > page_bytes) {
    return builder_.getFalse();
  }
  Value* low =
      builder_.CreateAdd(builder_.to_element(image.base),
                         builder_.getInt64(extent.offsets.low + run.bytes.low));
  return builder_.CreateICmpULE(builder_.CreateAnd(low, page_bytes - 1),
                                builder_.getInt64(page_bytes - span));
}

/// Whether the image is where the lanes' runs are, and within their bounds.
Value* AccessWriter::fits(const Run& run, const Image& image) {
  Value* holds = forms_.holds(run.address);
  if (run.steps.size() != 0) {
    Value* index = run.index->value;
    holds =
        !forms_.shape(index).is_narrow()
            ? builder_.getFalse()
            : builder_.CreateAnd(builder_.CreateAnd(holds, forms_.holds(index)),
                                 forms_
                                     .ends(index, run.index->is_signed,
                                           run.steps.low, run.steps.high)
                                     .is_valid);
  }
  return run.guard() == nullptr
             ? holds
             : builder_.CreateAnd(holds, is_within(run, image));
}

void AccessWriter::write(const Run& run, const Mask& mask) {
  const Shape& shape = forms_.shape(run.address);
  if (shape.is_uniform()) {
    write_uniform(run, mask);
    return;
  }
  if (run.is_write) {
    llvm::SmallVector<Lanes> fields;
    for (const Run::Field& field : run.fields) {
      fields.push_back(forms_.lanes(stored_value(field)));
    }
    if (shape.is_narrow()) {
      store_pattern(run, mask, fields);
    } else {
      store_staged(run, mask, fields);
    }
    return;
  }
  const bool can_gather = builder_.unit.has_gathers && run.fields.size() == 1 &&
                          run.bytes.size() >= 4 &&
                          run.guarded.size() == run.bytes.size();
  const Lanes values = shape.is_narrow() ? load_pattern(run, mask)
                       : can_gather      ? gather(run, mask)
                                         : load_staged(run, mask);
  const unsigned parts = builder_.unit.parts();
  for (const auto& [number, field] : llvm::enumerate(run.fields)) {
    forms_.set_lanes(field.access, Lanes(llvm::ArrayRef(values).slice(
                                       number * parts, parts)));
  }
}

/// Of the values that lanes store in one place, the last lane's stays.
void AccessWriter::write_uniform(const Run& run, const Mask& mask) {
  const Image image = image_of(run, mask);
  Value* is_direct = fits(run, image);
  const auto stage = [&] { return *staging_.mirror(image.spots, run); };
  const auto move = [&] {
    staging_.move(run, stage(),
                  builder_.CreateAnd(mask.bits, builder_.CreateNeg(mask.bits)));
  };
  if (run.is_write) {
    Value* base =
        is_direct == builder_.getTrue()
            ? image.base
            : builder_.CreateSelect(is_direct, image.base, stage().base);
    for (const Run::Field& field : run.fields) {
      builder_.CreateAlignedStore(
          forms_.at(stored_value(field), builder_.last_lane(mask.bits)),
          builder_.offset(base, field.offset), llvm::Align(1));
    }
    builder_.unless(is_direct, move);
    return;
  }
  Value* base = builder_.choose(
      is_direct, [&] { return Lanes{image.base}; },
      [&] {
        move();
        return Lanes{stage().base};
      })[0];
  for (const Run::Field& field : run.fields) {
    forms_.set_first(field.access,
                     builder_.CreateAlignedLoad(
                         field.access->getType(),
                         builder_.offset(base, field.offset), llvm::Align(1)));
  }
}

Lanes AccessWriter::load_staged(const Run& run, const Mask& mask) {
  const Image image = staging_.packed(run);
  staging_.move(run, image, mask.bits);
  return transposer_.load(image, run);
}

Lanes AccessWriter::load_pattern(const Run& run, const Mask& mask) {
  const Shape& shape = forms_.shape(run.address);
  Image image = image_of(run, mask);
  if (arguments_.is_buffer(*run.root)) {
    prefetch(builder_, forms_, schedule_, run, image);
  }
  Value* holds = fits(run, image);
  Value* is_readable =
      run.guard() != nullptr || shape.is_flat() || is_interleaved(run, shape)
          ? builder_.getTrue()
          : builder_.is_all_possible(mask);
  Value* is_direct = builder_.CreateAnd(holds, is_readable);
  if (is_direct == builder_.getTrue()) {
    return transposer_.load(image, run);
  }
  // Lanes that share a place on the stage must truly share their address.
  const bool is_certain = shape.is_exact() && run.steps.size() == 0;
  const std::optional<Image> mirror = is_certain || are_apart(image.spots, run)
                                          ? staging_.mirror(image.spots, run)
                                          : std::nullopt;
  const auto is_direct_after_all = [&] {
    return is_readable == builder_.getTrue()
               ? builder_.getFalse()
               : builder_.CreateAnd(holds, is_on_one_page(run, image));
  };
  if (!mirror) {
    return builder_.choose(
        builder_.CreateOr(is_direct, is_direct_after_all()),
        [&] { return transposer_.load(image, run); },
        [&] { return load_staged(run, mask); });
  }
  const auto in_place = [&] { return Lanes{image.base, image.pitch}; };
  const Lanes chosen = builder_.choose(is_direct, in_place, [&] {
    return builder_.choose(is_direct_after_all(), in_place, [&] {
      staging_.move(run, *mirror, mask.bits);
      return Lanes{mirror->base, mirror->pitch};
    });
  });
  image.base = chosen[0];
  image.pitch = chosen[1];
  return transposer_.load(image, run);
}

/// The lanes' addresses, and which are inside, by tests of 32 bits.
Lanes AccessWriter::gather_by_index(const Run& run, Lanes& is_inside) {
  const Run::Index& index = *run.index;
  Type* word = builder_.part_for(builder_.getInt32Ty());
  Type* number = builder_.getInt64Ty();

  // The rest of the address is the same in all lanes, whether or not they run.
  const bool is_biased =
      !index.is_signed && bits_in(index.value->getType()) == 32;
  const Lanes narrow = forms_.lanes(index.value);
  const Lanes indices = builder_.each([&](unsigned part) {
    return builder_.CreateXor(
        builder_.CreateIntCast(narrow[part], word, index.is_signed),
        uint64_t{is_biased} << 31);
  });
  Value* base = builder_.CreateAddrSpaceCast(
      forms_.without(run.address, index.value), builder_.getPtrTy());
  base = builder_.offset(base, is_biased ? index.scale << 31 : 0);
  if (const llvm::CallInst* guard = run.guard()) {
    const auto clamp = [&](Value* value, int64_t least, int64_t most) {
      return builder_.CreateBinaryIntrinsic(
          llvm::Intrinsic::smin,
          builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, value,
                                         builder_.getInt64(least)),
          builder_.getInt64(most));
    };
    const int64_t far = int64_t{1} << 60;
    const unsigned shift = llvm::Log2_64(index.scale);
    Value* ahead =
        clamp(builder_.CreateSub(
                  builder_.to_element(forms_.first(guard->getOperand(1))),
                  builder_.CreatePtrToInt(base, number)),
              -far, far);
    Value* least = builder_.CreateAShr(
        builder_.CreateAdd(ahead, builder_.getInt64(index.scale - 1)), shift);
    Value* most = builder_.CreateAShr(
        builder_.CreateAdd(
            builder_.CreateSub(ahead, builder_.getInt64(run.bytes.size())),
            forms_.first(guard->getOperand(2))),
        shift);
    least = clamp(least, INT32_MIN, int64_t{INT32_MAX} + 1);
    most = clamp(most, int64_t{INT32_MIN} - 1, INT32_MAX);
    Value* is_empty = builder_.CreateICmpSGT(least, most);
    const auto bound = [&](Value* value, int if_empty) {
      return builder_.splat(builder_.CreateSelect(
          is_empty, builder_.getInt32(if_empty),
          builder_.CreateTrunc(value, builder_.getInt32Ty())))[0];
    };
    Value* low = bound(least, 1);
    Value* high = bound(most, 0);
    is_inside = builder_.each([&](unsigned part) {
      return builder_.CreateAnd(builder_.CreateICmpSGE(indices[part], low),
                                builder_.CreateICmpSLE(indices[part], high));
    });
  }
  return builder_.each([&](unsigned part) {
    return builder_.CreateGEP(builder_.getIntNTy(8 * index.scale), base,
                              indices[part]);
  });
}

Lanes AccessWriter::gather(const Run& run, const Mask& mask) {
  const llvm::CallInst* guard = run.guard();
  Lanes is_inside = builder_.splat(builder_.getTrue());
  Lanes pointers;
  if (run.index && run.index->is_all_that_varies &&
      llvm::is_contained({1, 2, 4, 8}, run.index->scale)) {
    pointers = gather_by_index(run, is_inside);
  } else {
    const Lanes addresses = forms_.lanes(run.address);
    pointers = builder_.each([&](unsigned part) {
      return builder_.CreateIntToPtr(
          addresses[part],
          llvm::FixedVectorType::get(builder_.getPtrTy(), builder_.unit.part));
    });
    if (guard != nullptr) {
      const Lanes start = forms_.lanes(guard->getOperand(1));
      const Lanes limit = builder_.splat(builder_.CreateBinaryIntrinsic(
          llvm::Intrinsic::usub_sat, forms_.first(guard->getOperand(2)),
          builder_.getInt64(run.bytes.size() - 1)));
      is_inside = builder_.each([&](unsigned part) {
        return builder_.CreateICmpULT(
            builder_.CreateSub(addresses[part], start[part]), limit[part]);
      });
    }
  }
  Value* outside = builder_.CreateAnd(
      mask.bits, builder_.CreateNot(builder_.bits_of(is_inside)));
  Type* type = builder_.part_for(run.fields.front().access->getType());
  return builder_.choose(
      guard == nullptr ? builder_.getTrue() : builder_.CreateIsNull(outside),
      [&] {
        const Lanes is_active = builder_.conditions_of(mask.bits);
        return builder_.each([&](unsigned part) {
          return builder_.CreateMaskedGather(
              type, pointers[part], llvm::Align(1), is_active[part],
              llvm::Constant::getNullValue(type));
        });
      },
      [&] { return load_staged(run, mask); });
}

void AccessWriter::store_staged(const Run& run, const Mask& mask,
                                llvm::ArrayRef<Lanes> fields) {
  const Image image = staging_.packed(run);
  transposer_.store(image, run, fields);
  staging_.move(run, image, mask.bits);
}

/// For one stretch of memory, of which only some lanes may be stored.
void AccessWriter::store_some(const Run& run, const Mask& mask,
                              const Image& image,
                              llvm::ArrayRef<Lanes> fields) {
  const Lanes& values = fields.front();
  Value* start = builder_.offset(image.base, image.spots.front().offset);
  const auto for_each_part = [&](auto store) {
    const Lanes is_active = builder_.conditions_of(mask.bits);
    for (const auto& [part, value] : llvm::enumerate(values)) {
      store(value, builder_.CreateConstGEP1_64(value->getType(), start, part),
            is_active[part]);
    }
    return Lanes();
  };
  builder_.choose(
      builder_.CreateICmpEQ(mask.bits,
                            builder_.getInt32(builder_.unit.all_lanes())),
      [&] {
        transposer_.store(image, run, fields);
        return Lanes();
      },
      [&] {
        return for_each_part([&](Value* value, Value* address, Value* is_on) {
          if (!is_interleaved(run, forms_.shape(run.address))) {
            builder_.CreateMaskedStore(value, address, llvm::Align(1), is_on);
            return;
          }
          Value* old = builder_.CreateAlignedLoad(value->getType(), address,
                                                  llvm::Align(1));
          builder_.CreateAlignedStore(builder_.CreateSelect(is_on, value, old),
                                      address, llvm::Align(1));
        });
      });
}

void AccessWriter::store_pattern(const Run& run, const Mask& mask,
                                 llvm::ArrayRef<Lanes> fields) {
  Image image = image_of(run, mask);
  const unsigned masked_bytes = builder_.unit.masked_store_bytes;
  const bool is_stretch = is_one_stretch(image.spots, run, mask);
  const bool takes_mask =
      is_stretch && ((masked_bytes != 0 && run.bytes.size() >= masked_bytes) ||
                     is_interleaved(run, forms_.shape(run.address)));
  if (!mask.is_known() && !is_stretch && run.bytes.size() <= 4 &&
      ++scattered_stores_ > max_scattered_stores) {
    store_staged(run, mask, fields);
    return;
  }
  Value* is_direct = fits(run, image);
  if (!takes_mask) {
    is_direct = builder_.CreateAnd(is_direct, builder_.is_all_possible(mask));
  }
  const auto store = [&] {
    if (takes_mask) {
      store_some(run, mask, image, fields);
    } else {
      transposer_.store(image, run, fields);
    }
    return Lanes();
  };
  const std::optional<Image> mirror =
      is_direct != builder_.getTrue() && are_apart(image.spots, run)
          ? staging_.mirror(image.spots, run)
          : std::nullopt;
  if (!mirror) {
    builder_.choose(is_direct, store, [&] {
      store_staged(run, mask, fields);
      return Lanes();
    });
    return;
  }
  image.base = builder_.CreateSelect(is_direct, image.base, mirror->base);
  image.pitch = builder_.CreateSelect(is_direct, image.pitch, mirror->pitch);
  store();
  builder_.unless(is_direct, [&] { staging_.move(run, *mirror, mask.bits); });
}

}  // namespace metalloid::compiler::cpu
