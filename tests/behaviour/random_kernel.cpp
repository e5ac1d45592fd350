#include "behaviour/random_kernel.h"

#include <algorithm>

#include "base/format.h"
#include "behaviour/random_statements.h"

namespace metalloid::test::flow {
namespace {

using enum DType;
using Owner = Variable::Owner;

/// Of every buffer. No grid has more threads.
constexpr uint32_t buffer_length = 1024;

constexpr std::string_view common_parameters = R"(
    device uint* out, device uint* marks, device const uint* words,
    device const float* reals, constant uint& which, constant uint& count,
    constant uint& key, constant uint& bias, constant uint& back)";

constexpr std::string_view atomic_parameters = R"(,
    device atomic_uint* counter, device atomic_uint* atomic_turns)";

constexpr std::string_view lane_parameters = R"(,
    uint tid [[thread_index_in_threadgroup]])";

constexpr std::string_view simd_parameters = R"(,
    uint lane [[thread_index_in_simdgroup]],
    uint simd_index [[simdgroup_index_in_threadgroup]])";

/// What `reals` holds beside a word.
int64_t quarters_of(uint32_t word) { return int64_t{word >> 21} - 1024; }

}  // namespace

RandomKernel::RandomKernel(uint64_t seed, size_t program_count) : dice_(seed) {
  choose_features(seed);
  bias_ = -static_cast<uint32_t>(dice_.between(1, 100));
  words_ = dice_.integers<uint32_t>(buffer_length);
  turns_ = dice_.integers<uint32_t>(buffer_length, 4);
  declare_variables();
  for (size_t index = 0; index < program_count; ++index) {
    programs_.push_back(make_program(index));
  }
}

void RandomKernel::choose_features(uint64_t seed) {
  // Half of the uniform kernels are as plain as most real ones.
  const bool is_plain = seed % 4 == 0;
  for (bool* feature :
       {&features_.rare_simd_operations, &features_.cooperating_helpers,
        &features_.rare_uniform_flow, &features_.uniform_jumps,
        &features_.hidden_uniformity, &features_.rare_declarations,
        &features_.atomics}) {
    *feature = dice_.one_in(is_plain ? 8 : 2);
  }
  has_three_axes_ = dice_.one_in(3);
  has_edges_ = !dice_.one_in(3);
  sees_groups_ = true;
  if (seed % 2 == 0) {
    const uint64_t means = dice_.between(0, 5);
    features_.barriers = means != 0;
    if (means != 1) {
      features_.simd_flow = dice_.pick({Spread::group, Spread::simdgroup});
    }
  } else if (seed % 4 == 1) {
    features_.barriers = dice_.one_in(2);
    features_.simd_flow = Spread::thread;
    features_.rare_simd_operations = true;
    features_.early_exits = !features_.barriers || dice_.one_in(2);
  } else {
    features_.early_exits = true;
    features_.atomics = false;
    sees_groups_ = dice_.one_in(3);
    guard_ = dice_.between(0, 3);
  }
}

void RandomKernel::declare_variables() {
  const auto add = [&](const char* name, Spread spread) {
    scope_.variables.push_back({{name, uint32}, spread});
  };
  const Spread loaded =
      features_.hidden_uniformity ? Spread::group : Spread::thread;
  add("id", Spread::thread);
  add("history", Spread::thread);
  for (const char* name : {"count", "key", "bias", "back"}) {
    add(name, Spread::group);
  }
  scope_.variables.push_back(
      {{"words", uint32, Owner::all, buffer_length}, loaded});
  scope_.variables.push_back(
      {{"reals", float32, Owner::all, buffer_length}, loaded});
  for (const char* name : {"out", "marks"}) {
    scope_.variables.push_back({{name, uint32, Owner::all, buffer_length}});
    scope_.variables.back().own_index = scope_.named("id");
  }
  if (has_three_axes_) {
    add("position.x", Spread::thread);
    add("position.y", Spread::thread);
  }
  if (sees_groups_) {
    add("tid", Spread::thread);
    add("size", Spread::group);
    add(has_three_axes_ ? "group.y" : "group", Spread::group);
  }
  if (features_.simd_flow) {
    add("lane", Spread::thread);
    add("simd_index", Spread::simdgroup);
  }
  if (features_.barriers) {
    for (const auto& [name, type] :
         {std::pair{"tile", uint32}, {"sheet", float32}}) {
      scope_.variables.push_back(
          {{name, type, Owner::all, max_threads}, loaded});
      scope_.variables.back().filled = scope_.named("size");
    }
  }
}

void RandomKernel::choose_launch(Program& program) {
  const Size3 size =
      has_three_axes_
          ? dice_.pick<Size3>(
                {{8, 4}, {16, 8}, {5, 7}, {4, 4, 4}, {32, 2, 2}, {3, 5, 2}})
          : Size3{dice_.pick<uint64_t>({32, 64, 96, 128, 45, 100, 7})};
  program.group_size = program.grid = size;
  for (size_t axis = 0; axis < 3 && size[axis] > 1; ++axis) {
    program.grid[axis] *= dice_.between(1, has_three_axes_ ? 2 : 4);
    if (has_edges_ && (axis == 0 || dice_.one_in(2))) {
      program.grid[axis] = std::max(program.grid[axis], 2 * size[axis]) -
                           dice_.between(1, size[axis] - 1);
    }
  }
  const uint64_t threads = program.grid.x * program.grid.y * program.grid.z;
  program.count = dice_.between(threads / 2, threads);
  program.key = dice_.bits();
}

RandomKernel::Program RandomKernel::make_program(size_t index) {
  Scope scope = scope_;
  const Place id = scope.named("id");
  const auto marks = std::ranges::find(scope.variables, "marks", &Known::name);
  marks->is_writable = true;
  marks->own_index =
      dice_.pick<Expression>({id, binary(id, "^", unsigned_literal(5)),
                              binary(binary(id, "+", scope.named("bias")), "+",
                                     unsigned_literal(-bias_)),
                              binary(binary(id, "*", scope.named("back")), "+",
                                     unsigned_literal(buffer_length - 1))});
  RandomStatements maker(dice_, features_, formatted("program{}", index));
  Program program{.body = maker.program(scope)};
  program.helpers = maker.helper_text();
  choose_launch(program);
  return program;
}

Statement RandomKernel::whole_body(const Statement& programs) const {
  const Place id = scope_.named("id");
  const Place history = scope_.named("history");
  const Place word(*scope_.find("words"), id);
  std::vector<Statement> steps = {no_effect("uint "),
                                  assign(history, "=", word)};
  if (features_.barriers) {
    const Place tid = scope_.named("tid");
    steps.insert(
        steps.end(),
        {assign({*scope_.find("tile"), tid}, "=", unary('~', word)),
         assign({*scope_.find("sheet"), tid}, "=",
                Place(*scope_.find("reals"), id)),
         no_effect("threadgroup_barrier(mem_flags::mem_threadgroup);\n")});
  }
  steps.push_back(programs);
  steps.push_back(assign({*scope_.find("out"), id}, "=", history));
  const auto leave_if = [&](const Expression& index) {
    const Condition test = holds(binary(index, ">=", scope_.named("count")));
    return sequence({spelled(formatted("if ({}) return;\n", test.text),
                             when(test, {leave()})),
                     sequence(steps)});
  };
  switch (guard_) {
    case 1:
      return leave_if(id);
    case 2:
      return leave_if(binary(id, "-", unsigned_literal(9)));
    case 3:
      return when(holds(binary(id, "<", scope_.named("count"))), Block(steps));
    default:
      return sequence(steps);
  }
}

std::string RandomKernel::text(const std::string& helpers,
                               const Statement& programs) const {
  std::string parameters(common_parameters);
  std::string locals;
  parameters += features_.atomics ? atomic_parameters : "";
  const auto built_in = [&](const char* name, const char* attribute) {
    parameters += formatted(",\n    uint{} {} [[{}]]",
                            has_three_axes_ ? "3" : "", name, attribute);
  };
  built_in(has_three_axes_ ? "position" : "id", "thread_position_in_grid");
  if (has_three_axes_) {
    built_in("grid", "threads_per_grid");
    locals +=
        "uint id = position.x + grid.x * (position.y + grid.y * position.z);\n";
  }
  if (sees_groups_) {
    built_in("group", "threadgroup_position_in_grid");
    built_in(has_three_axes_ ? "sides" : "size", "threads_per_threadgroup");
    parameters += lane_parameters;
    locals +=
        has_three_axes_ ? "uint size = sides.x * sides.y * sides.z;\n" : "";
  }
  parameters += features_.simd_flow ? simd_parameters : "";
  if (features_.barriers) {
    locals += formatted(
        "threadgroup uint tile[{0}];\nthreadgroup float sheet[{0}];\n",
        max_threads);
    locals += features_.atomics ? "threadgroup atomic_uint total;\n" : "";
  }
  locals += features_.atomics ? "atomic_turns += id;\n" : "";
  return formatted(
      "#include <metal_stdlib>\nusing namespace metal;\n{}"
      "kernel void programs({}) {{\n{}{}}}\n",
      helpers, parameters, locals, whole_body(programs).text);
}

std::string RandomKernel::source() const {
  if (size() == 1) {
    return source_of(0);
  }
  std::string helpers;
  std::string bodies;
  for (size_t index = 0; index < size(); ++index) {
    helpers += programs_[index].helpers;
    bodies +=
        formatted("{}if (which == {}) {{\n{}}}\n", index == 0 ? "" : "else ",
                  index, programs_[index].body.text);
  }
  return text(helpers, no_effect(bodies));
}

std::string RandomKernel::source_of(size_t index) const {
  return text(programs_[index].helpers, programs_[index].body);
}

std::string RandomKernel::launch_text(size_t index) const {
  const Program& program = programs_[index];
  return formatted("threads {}, group size {}, count {}, key {}, bias {}",
                   to_string(program.grid), to_string(program.group_size),
                   program.count, program.key, bias_);
}

Mask RandomKernel::enter_group(const Program& program, Size3 place,
                               Group& group) const {
  const Size3& grid = program.grid;
  Size3 origin;
  Size3 sides;
  for (size_t axis = 0; axis < 3; ++axis) {
    origin[axis] = place[axis] * program.group_size[axis];
    sides[axis] = std::min(program.group_size[axis], grid[axis] - origin[axis]);
  }
  const uint64_t size = sides.x * sides.y * sides.z;
  const Mask threads = ~Mask{0} >> (max_threads - size);
  Values ids{};
  const auto set = [&](std::string_view name, auto value_of) {
    if (const Known* variable = scope_.find(name)) {
      for_each(threads, [&](int i) { variable->cell(i) = value_of(i); });
    }
  };
  const auto x = [&](int i) { return origin.x + i % sides.x; };
  const auto y = [&](int i) { return origin.y + i / sides.x % sides.y; };
  for_each(threads, [&](int i) {
    ids[i] =
        x(i) + grid.x * (y(i) + grid.y * (origin.z + i / sides.x / sides.y));
    group.lanes[i].turns = turns_[ids[i]];
  });
  set("id", [&](int i) { return ids[i]; });
  set("position.x", x);
  set("position.y", y);
  set("tid", [](int i) { return i; });
  set("lane", [](int i) { return i % 32; });
  set("simd_index", [](int i) { return i / 32; });
  const std::pair<const char*, uint64_t> uniform[] = {
      {"size", size},       {"group", place.x},
      {"group.y", place.y}, {"count", program.count},
      {"key", program.key}, {"bias", bias_},
      {"back", ~0U}};
  for (const auto& each : uniform) {
    set(each.first, [&](int) { return each.second; });
  }
  return threads;
}

std::vector<uint32_t> RandomKernel::expected(size_t index) const {
  const Program& program = programs_[index];
  const Known& out = *scope_.find("out");
  const Known& marks = *scope_.find("marks");
  for (uint32_t i = 0; i < buffer_length; ++i) {
    out.cell(0, i) = ~0U;
    marks.cell(0, i) = words_[buffer_length - 1 - i];
    scope_.find("words")->cell(0, i) = words_[i];
    scope_.find("reals")->cell(0, i) = quarters_of(words_[i]) * real_one / 4;
  }
  const Statement body = whole_body(program.body);
  const Size3& size = program.group_size;
  Group group;
  for (uint64_t z = 0; z * size.z < program.grid.z; ++z) {
    for (uint64_t y = 0; y * size.y < program.grid.y; ++y) {
      for (uint64_t x = 0; x * size.x < program.grid.x; ++x) {
        body.run(group, enter_group(program, {x, y, z}, group));
      }
    }
  }
  std::vector<uint32_t> results(out.cells->begin(), out.cells->end());
  results.insert(results.end(), marks.cells->begin(), marks.cells->end());
  results.push_back(group.counter);
  return results;
}

std::vector<uint32_t> RandomKernel::launch(const Kernel& kernel,
                                           size_t index) const {
  const Program& program = programs_[index];
  const Device device = kernel.device();
  std::vector<float> reals;
  for (const uint32_t word : words_) {
    reals.push_back(static_cast<float>(quarters_of(word)) / 4);
  }
  const Array written[] = {
      poisoned(device, {buffer_length}, uint32),
      device.array(std::vector(words_.rbegin(), words_.rend())),
      device.zeros({1}, uint32)};
  std::vector<Argument> arguments = {
      written[0],          written[1], device.array(words_),
      device.array(reals), index,      program.count,
      program.key,         bias_,      ~0U};
  if (features_.atomics) {
    arguments.insert(arguments.end(), {written[2], device.array(turns_)});
  }
  kernel.launch(
      kernel.plan(Threads(program.grid), GroupSize(program.group_size)),
      arguments);
  std::vector<uint32_t> results;
  for (const Array& array : written) {
    const auto values = array.to_vector<uint32_t>();
    results.insert(results.end(), values.begin(), values.end());
  }
  return results;
}

}  // namespace metalloid::test::flow
