#include <cmath>

#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

TEST(special_values, booleans_stay_0_or_1_inside_an_expression) {
  test_case test;
  const primitive_id a = test.input(memory::of_reals(data_types::boolean, shape{4}, {0, 0, 1, 1}));
  const primitive_id b = test.input(memory::of_reals(data_types::boolean, shape{4}, {0, 1, 0, 1}));
  test.expect(test.add(reorder("", test.add(eltwise("", a, b, eltwise_mode::sum)), data_types::f32)), {0, 1, 1, 1});
  test.expect(test.add(reorder("", test.add(eltwise("", a, b, eltwise_mode::sub)), data_types::f32)), {0, 1, 1, 0});
  test.check_with({});
}

// A compiler may take it that signed arithmetic never overflows, and drop the test that follows it.
TEST(special_values, integers_wrap_inside_an_expression) {
  test_case test;
  const primitive_id x = test.input(memory::of_integers(data_types::i32, shape{3}, {50'000, INT32_MAX, INT32_MIN}));
  const auto then_relu = [&](const primitive_id& id) { return test.add(activation("", id, activation_func::relu)); };
  test.expect(then_relu(test.add(eltwise("", x, x, eltwise_mode::prod))), {0, 1, 0});
  test.expect(then_relu(test.add(activation("", x, activation_func::abs))), {50'000, INT32_MAX, 0});
  const primitive_id positive = then_relu(x);
  test.expect(then_relu(test.add(eltwise("", positive, positive, eltwise_mode::sum))), {100'000, 0, 0});
  test.check_with({.kernels = kernel_family::generic});
}

// One bad pixel under a filter, and then a clean image on the same network.
void expect_plain_sums(const build_options& options, const shape& filter, int64_t channels = 20, int64_t groups = 1,
                       int64_t dilation = 1, int64_t stride = 1) {
  constexpr int64_t side = 12;
  test_case test;
  const primitive_id x = test.input(shape{1, channels, side, side});
  const primitive_id weights = test.constant(shape{channels, channels / groups, filter[0], filter[1]});
  const primitive_id y = test.add(convolution::with(
      "", x, {weights}, {.window = {.stride = {stride}, .dilation = {dilation}, .pad = {1}}, .groups = groups}));
  network compiled(test_engine(), test.primitives, options);
  const auto result_for = [&](const memory& image) {
    compiled.set_input_data(x, image);
    return compiled.execute().at(y).get_memory().to_reals();
  };
  const double tolerance = options.precision == precision_mode::f32 ? 1e-3 : 0.3;
  const std::vector<double> clean = result_for(test.inputs.at(x));
  for (int64_t place = 0; place < channels * side * side; place += channels * 3 + 1) {
    std::vector<double> values = test.inputs.at(x).to_reals();
    values[place] = std::array{NAN, INFINITY, -INFINITY}.at(place % 3);
    const memory image = f32_values(shape{1, channels, side, side}, values);
    ASSERT_THAT(result_for(image), ::testing::Pointwise(::testing::NanSensitiveDoubleNear(tolerance),
                                                        interpret(test.primitives, {{x, image}}).at(y).to_reals()));
  }
  EXPECT_EQ(result_for(test.inputs.at(x)), clean);
}

TEST(special_values, reach_only_their_windows_in_a_direct_convolution) {
  expect_plain_sums({.kernels = kernel_family::cpu, .algorithm = "tiled"}, shape{3, 3});
}

TEST(special_values, reach_only_their_windows_where_a_lane_holds_two_pixels) {
  for (const kernel_family family : {kernel_family::cpu, kernel_family::gpu}) {
    for (const int64_t dilation : {1, 2})
      expect_plain_sums({.kernels = family, .precision = precision_mode::bf16, .algorithm = "tiled"}, shape{3, 3}, 3, 1,
                        dilation);
  }
}

TEST(special_values, reach_only_their_windows_in_winograd) {
  for (const shape& filter : {shape{3, 3}, shape{5, 5}, shape{1, 7}})
    expect_plain_sums({.kernels = kernel_family::cpu, .algorithm = "winograd"}, filter);
  expect_plain_sums({.kernels = kernel_family::cpu, .algorithm = "winograd"}, shape{3, 3}, 32, 2);
  expect_plain_sums({.kernels = kernel_family::cpu, .algorithm = "winograd"}, shape{7, 5}, 3, 1, 1, 2);
  expect_plain_sums({.kernels = kernel_family::gpu, .algorithm = "winograd"}, shape{3, 3});
}

}  // namespace
}  // namespace topofuse::testing
