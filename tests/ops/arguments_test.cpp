#include "metalloid/detail/repeatable.h"
#include "problem.h"

namespace metalloid::test {
namespace {

using Arguments = DeviceTest;
METALLOID_ON_EVERY_DEVICE(Arguments);

constexpr Tolerance close = {.relative = 1e-6};

TEST_P(Arguments, SoftmaxCasesThatOthersGotWrong) {
  const Array x = upload<float>({0, 0, 2000, 2000, -200, -200}).reshape({3, 2});
  EXPECT_TRUE(all_close(ops::softmax(x, -1, poisoning(device())), 0.5, close));

  const Device lowered = device({.max_threads_per_axis = 1024});
  EXPECT_TRUE(
      all_close(ops::softmax(lowered.zeros({8192 + 1000, 2}, DType::float32),
                             -1, poisoning(device())),
                0.5, close));
}

TEST_P(Arguments, NormCasesThatOthersGotWrong) {
  const Device lowered = device({.max_threads_per_axis = 1024});
  const Array ones = lowered.array<float>({1}).view({4097, 4}, {0, 0});
  EXPECT_TRUE(
      all_close(ops::rms_norm(ones, {}, 0, poisoning(device())), 1, close));

  const Array signs = upload_as(lowered, Values{1, -1}, DType::float16)
                          .view({9, 2048, 2}, {0, 0, 1});
  const Array x = lowered.empty({9, 4096}, DType::float16);
  x.write(
      std::as_bytes(std::span<const uint16_t>(signs.to_vector<uint16_t>())));
  EXPECT_TRUE(all_close(ops::layer_norm(x, {}, {}, 1e-5F, poisoning(device())),
                        to_doubles(signs), {}));
}

TEST_P(Arguments, LogsumexpOfOneLongRow) {
  const Device lowered = device({.max_threads_per_axis = 128});
  for (const uint64_t length : {(1 << 20) - 1, 1 << 20, (1 << 20) + 1}) {
    EXPECT_TRUE(
        all_close(ops::logsumexp(lowered.zeros({length}, DType::float32)),
                  std::log(length), close));
  }
}

TEST_P(Arguments, ALabelOutOfRangeIsAnError) {
  const Array logits = upload<float>({0, 1, 0, 1}).reshape({2, 2});
  const auto labels = [&](int32_t last) { return upload<int32_t>({1, last}); };
  const double loss = std::log1p(std::exp(-1.0));
  EXPECT_TRUE(all_close(ops::cross_entropy(logits, labels(1)), loss, close));
  EXPECT_TRUE(all_close(ops::cross_entropy(logits, labels(5), 5),
                        Values{loss, 0}, close));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { ops::cross_entropy(logits, labels(5)); },
      {{"[cross_entropy]", "row 1 is 5", "2 classes"}, 5, 1}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] {
        ops::cross_entropy(logits, labels(-100), -1,
                           {.stream = device().new_stream()});
      },
      {{"row 1 is -100"}}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { ops::cross_entropy_vjp(upload<float>({1, 1}), logits, labels(2)); },
      {{"[cross_entropy_vjp]", "row 1 is 2"}}));
  EXPECT_TRUE(
      agrees(ops::cross_entropy(logits, labels(2), {}, {.check_labels = false}),
             {{loss, NAN}, {1, 1}}));
}

TEST_P(Arguments, OnlyALoneLaunchOnKnownArraysCanBeRepeated) {
  const Array x = upload<float>({1, 2, 3, 4}).reshape({2, 2});
  const auto kept = [&](int axis) {
    return detail::Repeatable::of(
        [&] { return std::vector{x, ops::softmax(x, axis)}; });
  };
  // That one goes through copies.
  EXPECT_EQ(kept(0), nullptr);
  EXPECT_EQ(
      detail::Repeatable::of([&] { return std::vector{ops::softmax(x)}; }),
      nullptr);
  const auto launch = kept(1);
  ASSERT_NE(launch, nullptr);
  const Array other = upload<float>({5, 5, 0, 0});
  const Array out = poisoned({4}, DType::float32);
  launch->launch(std::array{other.data(), out.data()},
                 device().default_stream());
  EXPECT_TRUE(all_close(out, 0.5, close));
}

TEST_P(Arguments, MismatchesNameBothSides) {
  const auto array = [&](Shape shape, DType dtype = DType::float32) {
    return device().zeros(std::move(shape), dtype);
  };
  const Array x = array({2, 3});
  const auto refuses = [](const std::function<void()>& action,
                          std::vector<std::string> words) {
    EXPECT_TRUE(throws<ArgumentError>(action, {std::move(words)}));
  };
  refuses([&] { ops::rms_norm(x, array({4})); }, {"weight", "(4", "(2, 3)"});
  refuses([&] { ops::layer_norm(x, {}, array({1, 3})); }, {"bias", "(1, 3)"});
  refuses([&] { ops::rms_norm(x, array({3}, DType::float16)); }, {"float16"});
  refuses([&] { ops::rms_norm(x, {}, -1); }, {"eps is -1"});
  refuses([&] { ops::rms_norm(array({})); }, {"at least one axis"});
  refuses([&] { ops::softmax_vjp(array({3, 2}), x); }, {"(3, 2)", "(2, 3)"});
  refuses([&] { ops::logsumexp_vjp(x, x); }, {"dy", "(2, 3)"});
  refuses([&] { ops::cross_entropy(x, array({3}, DType::int64)); },
          {"targets", "(3", "(2, 3)"});
  refuses([&] { ops::cross_entropy(x, array({2})); }, {"int32 or int64"});
  refuses([&] { ops::softmax(x, 2); }, {"no axis 2", "-2 to 1"});
  refuses([&] { ops::sum(array({2}, DType::float64), 0); }, {"float64"});
  refuses([&] { ops::sum(x, 0, {.out = array({2})}); }, {"out", "(2, 3)"});
  refuses([&] { ops::softmax(x, 1, {.out = x.read_only()}); }, {"read-only"});
  refuses([&] { ops::softmax(x, 1, {.out = x.view({2, 3}, {0, 1})}); },
          {"share memory"});
  refuses([&] { ops::softmax(x, 1, {.tuning = ops::Tuning{.max_lanes = 3}}); },
          {"max_lanes is 3"});
  const Array both = array({3});
  refuses(
      [&] {
        ops::layer_norm_vjp(x, x, {}, 0,
                            {.dweight_out = both, .dbias_out = both});
      },
      {"share memory"});
}

TEST_P(Arguments, EmptyArrays) {
  const Array x = device().empty({0, 3}, DType::float32);
  const ops::Options options = poisoning(device());
  EXPECT_EQ(ops::softmax(x).shape(), x.shape());
  EXPECT_EQ(ops::softmax(x, 0).shape(), x.shape());
  EXPECT_EQ(ops::max(x, 1).shape(), Shape{0});
  EXPECT_EQ(ops::cross_entropy(x, device().empty({0}, DType::int64)).size(), 0);
  EXPECT_TRUE(all_close(ops::sum(x, 0, options), Values(3, 0), {}));
  EXPECT_TRUE(all_close(ops::sum(x, {}, options), Values(1, 0), {}));
  EXPECT_TRUE(all_close(ops::prod(x, 0, options), Values(3, 1), {}));
  EXPECT_TRUE(
      all_close(ops::logsumexp(x, 0, options), Values(3, -INFINITY), {}));
  const auto gradients = ops::layer_norm_vjp(x, x, {}, 0, options);
  EXPECT_TRUE(all_close(gradients.dweight, Values(3, 0), {}));
  EXPECT_TRUE(all_close(gradients.dbias, Values(3, 0), {}));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::min(x, 0); }, {{"(0, 3)"}}));
}

TEST_P(Arguments, OutMayBeStridedOrOverlapTheInput) {
  const std::vector<float> values = Random(2).floats(2002);
  Values expected;
  for (size_t row = 0; row < 1000; ++row) {
    const Values y = reference::softmax({values[2 * row], values[2 * row + 1]});
    expected.insert(expected.end(), y.begin(), y.end());
  }
  struct View {
    Strides strides;
    int64_t offset;
  };
  for (const View& view : {View{{2, 1}, 0}, View{{2, 1}, 2}, View{{1, 1000}, 0},
                           View{{-2, -1}, 2001}}) {
    const Array memory = upload(values);
    const Array out = memory.view({1000, 2}, view.strides, view.offset);
    ops::softmax(memory.view({1000, 2}, {2, 1}), 1, {.out = out});
    EXPECT_TRUE(all_close(out, expected, close)) << view.offset;
  }
  const Array down = ops::softmax(upload(values).view({2, 1000}, {1, 2}), 0);
  EXPECT_TRUE(all_close(down.view({1000, 2}, {1, 1000}), expected, close));
}

TEST_P(Arguments, Float32WeightsWithSixteenBitRows) {
  const Problem p = Problem::random(1, 16, DType::bfloat16);
  const Array x = upload_as(device(), p.x, p.dtype);
  const auto gradients =
      ops::rms_norm_vjp(upload_as(device(), p.dy, p.dtype), x,
                        upload_as(device(), p.weight, DType::float32), 0);
  Values dweight = reference::normalize(p.x, false, 0).values;
  for (size_t i = 0; i < dweight.size(); ++i) {
    dweight[i] *= p.dy[i];
  }
  EXPECT_EQ(gradients.dweight.dtype(), DType::float32);
  EXPECT_TRUE(all_close(gradients.dweight, dweight, close));
}

}  // namespace
}  // namespace metalloid::test
