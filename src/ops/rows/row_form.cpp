#include "ops/rows/row_form.h"

#include "ops/kernels.h"

namespace metalloid::ops {
namespace {

std::string_view kernel_name(Stage stage, bool is_walked) {
  if (is_walked) {
    return stage == Stage::measure ? "measure_spans" : "process_spans";
  }
  if (stage == Stage::stream) {
    return "stream_rows";
  }
  if (stage == Stage::measure) {
    return "measure_parts";
  }
  return stage == Stage::merge ? "merge_parts" : "process_tiles";
}

}  // namespace

Kernel RowForm::kernel(const Device& device, std::string_view operation) const {
  return kernel_for(device, is_walked ? "cpu/spans.metal" : "rows.metal",
                    kernel_name(stage, is_walked),
                    Macros()
                        .set("OPERATION", operation)
                        .set("STAGE_WHOLE", stage == Stage::whole)
                        .set("STAGE_STREAM", stage == Stage::stream)
                        .set("STAGE_MEASURE", stage == Stage::measure)
                        .set("STAGE_MERGE", stage == Stage::merge)
                        .set("STAGE_APPLY", stage == Stage::apply)
                        .set("ELEMENT", element)
                        .set("WEIGHT", weight)
                        .set("LABEL", label)
                        .set("COLUMN_SUM", column_sum)
                        .set("WRITES_ELEMENTS", writes_elements)
                        .set("HAS_GRADIENT", has_gradient)
                        .set("HAS_ROW_GRADIENT", has_row_gradient)
                        .set("HAS_WEIGHT", has_weight)
                        .set("HAS_BIAS", has_bias)
                        .set("HAS_LABELS", has_labels)
                        .set("HAS_MEASURED", has_measured)
                        .set("LEAVES_PARTS", leaves_parts)
                        .set("SUMS_WEIGHT", sums_weight)
                        .set("SUMS_BIAS", sums_bias)
                        .set("REPORTS_LABELS", reports_labels)
                        .set("PACK", pack)
                        .set("PACKS", packs)
                        .set("WHOLE_PACKS", whole_packs)
                        .set("LANES", lanes)
                        .set("ROWS", rows)
                        .set("BAND", band)
                        .set("GROUP_SIZE", group_size)
                        .set("THREAD_ROOM", thread_room)
                        .set("IS_FULL", is_full)
                        .set("PEELED", is_peeled)
                        .set("DESCENDS", descends)
                        .set("STAGES_WEIGHTS", stages_weights)
                        .set("KEEPS_WORDS", keeps_words)
                        .set("PREFETCHES", prefetches));
}

}  // namespace metalloid::ops
