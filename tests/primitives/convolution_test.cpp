#include <numeric>

#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

using ::testing::HasSubstr;

memory counting_up(const shape& sizes, data_types type = data_types::f32) {
  std::vector<double> values(sizes.count());
  std::ranges::iota(values, 0);
  return memory::of_reals(type, sizes, values);
}

primitive_id add_convolution(test_case& test, const shape& input, const shape& weights,
                             convolution_options options = {}, format order = format::bfyx,
                             data_types type = data_types::f32) {
  options.bias = {test.constant(shape{weights[0]}, type)};
  return test.add(convolution::with("", test.input(input, type, order), {test.constant(weights, type)}, options));
}

TEST(convolution, known_answers_with_stride_and_dilation) {
  test_case test;
  const auto add = [&](const memory& input, const memory& weights) {
    return test.add(
        convolution("", test.input(input), {test.constant(weights)}, {1, 1, 1, 2}, {0, 0, -1, -1}, {1, 1, 2, 1}));
  };
  for (const data_types type : {data_types::f32, data_types::u32}) {
    test.expect(add(counting_up(shape{1, 3, 4, 4}, type), counting_up(shape{2, 3, 3, 3}, type)),
                {4794, 4386, 8199, 7506, 11274, 10542, 20835, 19656});
  }
  test.expect(add(f32_values(shape{1, 3, 4, 4}, std::vector<double>(48, 1)),
                  f32_values(shape{2, 3, 3, 3}, std::vector<double>(54, 1))),
              {12, 12, 18, 18, 12, 12, 18, 18});
  test.check();
}

TEST(convolution, padding_modes_give_their_shapes) {
  const auto result = [](const window& sliding, const shape& input = shape{1, 3, 4, 4}) {
    test_case test;
    const primitive_id conv = add_convolution(test, input, shape{2, 3, 3, 3}, {.window = sliding});
    return graph_view::declared(test.primitives).layout_of(conv).get_shape().sizes();
  };
  EXPECT_EQ(result({.pad = {1}}), (integers{1, 2, 4, 4}));
  EXPECT_EQ(result({.mode = padding_mode::same_upper}), (integers{1, 2, 4, 4}));
  EXPECT_EQ(result({.mode = padding_mode::valid}), (integers{1, 2, 2, 2}));
  EXPECT_EQ(result({.stride = {2}, .mode = padding_mode::same_lower}, shape{1, 3, 5, 4}), (integers{1, 2, 3, 2}));
  EXPECT_EQ(result({.stride = {2}, .mode = padding_mode::keep_size}, shape{1, 3, 5, 4}), (integers{1, 2, 5, 4}));
}

TEST(convolution, the_odd_padding_goes_where_the_mode_says) {
  test_case test;
  const primitive_id row = test.input(f32_values(shape{1, 1, 4}, {1, 2, 3, 4}));
  const primitive_id taps = test.constant(f32_values(shape{1, 1, 2}, {10, 1}));
  const auto add = [&](const window& sliding) {
    return test.add(convolution::with("", row, {taps}, {.window = sliding}));
  };
  test.expect(add({.mode = padding_mode::same_upper}), {12, 23, 34, 40});
  test.expect(add({.mode = padding_mode::same_lower}), {1, 12, 23, 34});
  test.expect(add({.stride = {2}, .mode = padding_mode::keep_size}), {0, 12, 34, 0});
  test.check();
}

TEST(convolution, ragged_channels_groups_and_uneven_padding) {
  test_case test;
  add_convolution(test, shape{2, 3, 13, 11}, shape{17, 3, 7, 7},
                  {.window = {.stride = {2}, .pad = {3}}, .relu_slope = 0});
  add_convolution(test, shape{2, 17, 5, 17}, shape{34, 17, 1, 1}, {.relu_slope = 0.1F}, format::byxf);
  add_convolution(test, shape{2, 24, 9, 7}, shape{1, 24, 3, 3}, {.window = {.pad = {0, 2}, .pad_after = {1, 0}}},
                  format::yxfb);
  add_convolution(test, shape{1, 12, 8, 9}, shape{18, 4, 3, 2},
                  {.window = {.stride = {1, 2}, .dilation = {2, 1}, .pad = {1}}, .groups = 3}, format::fyxb);
  add_convolution(test, shape{1, 300, 3, 4}, shape{9, 300, 3, 3}, {.window = {.pad = {1}}}, format::byxf);
  test.check();
}

TEST(convolution, from_planes_to_planes_needs_no_transposing_copy) {
  test_case test;
  add_convolution(test, shape{2, 9, 11, 13}, shape{7, 9, 1, 1}, {.relu_slope = 0.1F});
  for (const launch_info& launch : test.check_with({.kernels = kernel_family::cpu}))
    EXPECT_THAT(launch.kernel, ::testing::StartsWith("cpu/"));
  test.check();
}

TEST(convolution, a_gate_on_the_channels_of_many_pixels_scales_the_weights) {
  test_case test;
  const primitive_id x = test.input(shape{1, 38, 19, 21}, data_types::f32, format::byxf);
  const primitive_id gated = test.add(eltwise("", x, test.input(shape{1, 38, 1, 1}), eltwise_mode::prod));
  test.add(convolution::with("", gated, {test.constant(shape{21, 38, 1, 1})}, {}));
  EXPECT_THAT(test.check_with({.kernels = kernel_family::cpu}),
              ::testing::Contains(::testing::Field(&launch_info::kernel, "cpu/pack")));
}

TEST(convolution, stems_whose_lines_a_tile_divides_or_does_not) {
  test_case test;
  for (const int64_t width : {28, 32, 36, 26}) {
    const primitive_id sums =
        test.add(convolution::with("", test.input(shape{2, 3, 9, width}), {test.constant(shape{32, 3, 3, 3})},
                                   {.window = {.stride = {2}, .pad = {1}}}));
    test.add(activation("", sums, width == 32 ? activation_func::silu : activation_func::relu));
  }
  for (const int registers : {16, 32})
    test.check_with({.kernels = kernel_family::cpu, .algorithm = "tiled"},
                    engine_with_vectors(registers / 2, registers));
}

TEST(convolution, a_heavy_epilogue_shrinks_a_tile_only_where_registers_are_many) {
  const auto kernel = [](activation_func function, int registers) {
    test_case test;
    const primitive_id image = test.input(shape{1, 40, 60, 60}, data_types::f32, format::byxf);
    const primitive_id sums = test.add(convolution::with("", image, {test.constant(shape{240, 40, 1, 1})}, {}));
    test.add(activation("", sums, function));
    const device_info device = engine_with_vectors(8, registers).get_info();
    return test.planned({.kernels = kernel_family::cpu, .algorithm = "tiled"}, device).at(0).kernel;
  };
  EXPECT_EQ(kernel(activation_func::silu, 16), kernel(activation_func::relu, 16));
  EXPECT_NE(kernel(activation_func::silu, 32), kernel(activation_func::relu, 32));
}

TEST(convolution, depthwise) {
  test_case test;
  add_convolution(test, shape{2, 17, 9, 19}, shape{17, 1, 3, 3}, {.window = {.pad = {1}}, .groups = 17}, format::byxf);
  add_convolution(test, shape{1, 24, 11, 4}, shape{24, 1, 5, 5},
                  {.window = {.stride = {2}, .mode = padding_mode::same_upper}, .groups = 24});
  add_convolution(test, shape{1, 3, 21}, shape{3, 1, 3}, {.window = {.dilation = {4}, .pad = {9}}, .groups = 3});
  test.check();
}

TEST(convolution, groups_that_share_a_vector) {
  test_case test;
  add_convolution(test, shape{2, 22, 5, 9}, shape{22, 2, 3, 3}, {.window = {.pad = {1}}, .groups = 11}, format::byxf);
  add_convolution(test, shape{1, 20, 7, 6}, shape{20, 4, 3, 2}, {.window = {.stride = {2}, .pad = {1}}, .groups = 5});
  test.check_with({.kernels = kernel_family::cpu, .algorithm = "sliding"});
  for (const launch_info& launch : test.check_with({.kernels = kernel_family::cpu}, engine_with_vectors(8, 16)))
    EXPECT_EQ(launch.algorithm, "sliding");
}

TEST(convolution, one_and_three_dimensions_and_other_types) {
  test_case test;
  add_convolution(test, shape{2, 5, 19}, shape{9, 5, 4}, {.window = {.stride = {3}, .pad = {2}}});
  add_convolution(test, shape{1, 3, 4, 5, 6}, shape{10, 3, 2, 3, 3},
                  {.window = {.stride = {1, 2, 1}, .pad = {1, 0, 1}}}, format::bfzyx);
  for (const data_types type : {data_types::i32, data_types::f16}) {
    add_convolution(test, shape{1, 5, 4, 6}, shape{9, 5, 3, 3}, {.window = {.pad = {1}}}, format::bfyx, type);
  }
  test.check();
}

TEST(convolution, integers_are_exact_and_wrap) {
  test_case test;
  const auto square = [&](data_types type, std::int64_t value) {
    const memory one = memory::of_integers(type, shape{1, 1, 1, 1}, {value});
    return test.add(convolution("", test.input(one), {test.constant(one)}));
  };
  test.expect(square(data_types::i32, -46339), {2147302921});
  test.expect(square(data_types::u32, 65537), {131073});
  test.check();
}

TEST(convolution, several_weights_are_groups_and_may_be_inputs) {
  test_case test;
  const primitive_id image = test.input(f32_values(shape{1, 2, 1, 2}, {1, 2, 3, 4}));
  const auto one = [](double value) { return f32_values(shape{1, 1, 1, 1}, {value}); };
  test.expect(test.add(convolution("", image, {test.constant(one(2)), test.input(one(-1))},
                                   {test.constant(one(10)), test.constant(one(20))})),
              {12, 14, 17, 16});
  test.check();
}

TEST(convolution, runs_with_the_registers_of_other_processors) {
  test_case test;
  add_convolution(test, shape{1, 19, 9, 8}, shape{70, 19, 3, 3}, {.window = {.pad = {1}}}, format::byxf);
  add_convolution(test, shape{1, 34, 6, 7}, shape{34, 1, 3, 3}, {.window = {.pad = {1}}, .groups = 34}, format::byxf);
  EXPECT_THAT(
      test.check_with({.kernels = kernel_family::cpu, .algorithm = "tiled"}, engine_with_vectors(16, 32))[1].kernel,
      HasSubstr("x80"));
  test.check_with({.kernels = kernel_family::cpu}, engine_with_vectors(4, 32));
}

TEST(convolution, errors_name_the_node_the_rule_and_the_values) {
  test_case test;
  test.inputs.emplace("data", test.random_values(shape{1, 3, 224, 224}));
  test.add(input_layout("data", test.inputs.at("data").get_layout()));
  test.add(convolution("conv1", "data", {test.constant(shape{64, 16, 3, 3})}));
  EXPECT_EQ(test.refusal(),
            "conv1 (convolution): weights [64,16,3,3] expect 16 input channels, but \"data\" [1,3,224,224] has 3");

  const auto refusal = [](const window& sliding) {
    test_case other;
    add_convolution(other, shape{1, 1, 4, 4}, shape{1, 1, 3, 3}, {.window = sliding});
    return other.refusal();
  };
  EXPECT_THAT(refusal({.dilation = {2}}), HasSubstr("does not fit the input [4,4]"));
  EXPECT_THAT(refusal({.stride = {0}}), HasSubstr("must be positive"));
  EXPECT_THAT(refusal({.stride = {2, 2, 2}}), HasSubstr("more values than the input's 2 spatial axes"));
}

}  // namespace
}  // namespace topofuse::testing
