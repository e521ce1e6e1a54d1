#include <algorithm>

#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

struct sweep_case {
  std::int64_t batch, size, filter, channels, features, stride, pad;

  std::int64_t output() const { return (size + 2 * pad - filter) / stride + 1; }
  std::int64_t work() const { return batch * output() * output() * filter * filter * channels * features; }
};

std::vector<sweep_case> sweep_cases() {
  std::vector<sweep_case> all;
  for (const int batch : {1, 32}) {
    for (const int size : {7, 14, 54}) {
      for (const auto& [filter, pad] : {std::pair{1, 0}, {3, 0}, {3, 1}, {5, 0}, {5, 1}}) {
        for (const auto& [channels, features] : {std::pair{3, 3}, {64, 3}, {64, 64}}) {
          for (const int stride : {1, 2}) all.push_back({batch, size, filter, channels, features, stride, pad});
        }
      }
    }
  }
  return all;
}

// The convolution and both its gradients, on each algorithm that serves any of them.
void check_sweep_case(const sweep_case& sizes) {
  SCOPED_TRACE(
      to_string(shape{sizes.batch, sizes.size, sizes.filter, sizes.channels, sizes.features, sizes.stride, sizes.pad}));
  const shape input{sizes.batch, sizes.channels, sizes.size, sizes.size};
  const shape weights{sizes.features, sizes.channels, sizes.filter, sizes.filter};
  const window sliding{.stride = {sizes.stride}, .pad = {sizes.pad}};
  test_case test;
  const primitive_id x = test.input(input);
  const primitive_id w = test.constant(weights);
  const primitive_id gradient = test.input(shape{sizes.batch, sizes.features, sizes.output(), sizes.output()});
  test.add(convolution::with("forward", x, {w}, {.window = sliding}));
  test.add(convolution_grad_input("input gradient", gradient, w, input, sliding));
  test.add(convolution_grad_weights("weights gradient", gradient, x, weights, sliding));
  for (const char* algorithm : {"generic", "tiled", "clblast", "winograd", "paired"}) {
    const build_options forced{.algorithm = algorithm};
    const bool serves = refusal_of([&] { test.planned(forced); }).empty();
    EXPECT_TRUE(serves || forced.algorithm == "winograd" || forced.algorithm == "paired") << algorithm;
    if (serves) test.check_with(forced);
  }
}

class sweep : public ::testing::TestWithParam<sweep_case> {};

TEST_P(sweep, forward_and_both_gradients) { check_sweep_case(GetParam()); }

std::vector<sweep_case> cases_to_run() {
  std::vector<sweep_case> cases = sweep_cases();
  if (is_full_run()) return cases;
  std::erase_if(cases, [](const sweep_case& sizes) { return sizes.work() > 30'000'000; });
  std::shuffle(cases.begin(), cases.end(), std::mt19937(1));
  cases.resize(3);
  return cases;
}

INSTANTIATE_TEST_SUITE_P(convolution, sweep, ::testing::ValuesIn(cases_to_run()));

}  // namespace
}  // namespace topofuse::testing
