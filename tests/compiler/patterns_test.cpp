#include <cmath>

#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

struct patterns : ::testing::Test, test_case {
  primitive_id number(double value) { return constant(f32_values(shape{}, {value})); }
  primitive_id combine(eltwise_mode mode, const primitive_id& a, const primitive_id& b) {
    return add(eltwise("", a, b, mode));
  }

  // As PyTorch exports it, with every key of the second batch item masked. Returns the softmax.
  primitive_id spelt_out_attention(const primitive_id& name) {
    const primitive_id query = combine(eltwise_mode::prod, input(shape{2, 3, 7, 10}), number(0.5));
    const primitive_id scores = add(gemm("", query, combine(eltwise_mode::prod, number(3), input(shape{2, 3, 10, 3}))));
    const primitive_id mask = input(f32_values(shape{2, 1, 1, 3}, {0, -INFINITY, 1, -INFINITY, -INFINITY, -INFINITY}));
    primitive_id soft =
        add(softmax("", combine(eltwise_mode::sum, mask, combine(eltwise_mode::div, scores, number(2))), -1));
    add(gemm(name, add(topofuse::select("", add(activation("", soft, activation_func::is_nan)), number(0), soft)),
             input(shape{2, 3, 3, 20})));
    return soft;
  }

  std::string operation_of(const primitive_id& id) {
    return graph_view::optimized(primitives, options).at(id).operation;
  }
};

TEST_F(patterns, attention_is_formed_unless_its_weights_are_needed) {
  spelt_out_attention("formed");
  options.outputs = {"formed", "kept", spelt_out_attention("kept")};
  EXPECT_THAT(operation_of("formed"), ::testing::ContainsRegex("^attention.* scale=0.75 drops_nan=true"));
  EXPECT_THAT(operation_of("kept"), ::testing::StartsWith("gemm"));
  check_with(options);
  options.kernels = kernel_family::generic;
  check_with(options);
}

TEST_F(patterns, a_mean_goes_before_a_1x1_convolution_only_where_that_is_the_same) {
  const auto pooled = [&](const primitive_id& name, const convolution_options& mixing, pooling_mode mode, int64_t pad) {
    const primitive_id x = add(activation("", input(shape{2, 5, 9, 8}), activation_func::relu));
    const primitive_id mixed = add(convolution::with("", x, {constant(shape{7, 5, 1, 1})}, mixing));
    add(pooling::with(name, mixed, mode, {{3}, {.stride = {3}, .pad = {pad}}, true}));
  };
  const primitive_id bias = constant(shape{7});
  pooled("biased", {.bias = {bias}}, pooling_mode::average, 0);
  pooled("padded", {}, pooling_mode::average, 1);
  pooled("biased and padded", {.bias = {bias}}, pooling_mode::average, 1);
  pooled("largest", {}, pooling_mode::max, 0);
  pooled("rectified", {.relu_slope = 0}, pooling_mode::average, 0);
  pooled("strided", {.window = {.stride = {2}}}, pooling_mode::average, 0);
  for (const char* moved : {"biased", "padded"}) EXPECT_THAT(operation_of(moved), ::testing::StartsWith("convolution"));
  for (const char* kept : {"biased and padded", "largest", "rectified", "strided"})
    EXPECT_THAT(operation_of(kept), ::testing::StartsWith("pooling"));
  check_with(options);
}

TEST_F(patterns, silu_is_formed_only_where_a_value_gates_itself) {
  const primitive_id x = input(shape{37});
  const auto gate = [&] { return add(activation("", x, activation_func::sigmoid)); };
  const primitive_id shared = gate();
  options.outputs = {add(eltwise("formed", gate(), x, eltwise_mode::prod)),
                     add(eltwise("other", input(shape{37}), gate(), eltwise_mode::prod)),
                     add(eltwise("sum", x, gate(), eltwise_mode::sum)),
                     add(eltwise("shared", x, shared, eltwise_mode::prod)), shared};
  EXPECT_THAT(operation_of("formed"), ::testing::HasSubstr("silu"));
  for (const char* kept : {"other", "sum", "shared"})
    EXPECT_THAT(operation_of(kept), ::testing::Not(::testing::HasSubstr("silu")));
  check_with(options);
}

TEST_F(patterns, the_mean_of_a_sliding_window_does_not_read_its_result_again) {
  const auto averaged = [&](const primitive_id& image, const integers& axes) {
    options.outputs.insert(options.outputs.end(), {image, add(reduce("", image, reduce_mode::mean, axes))});
  };
  const auto depthwise = [&](const shape& image, const shape& filter, int64_t stride) {
    const convolution_options each{.window = {.stride = {stride}, .pad = {1}}, .groups = image[1], .relu_slope = 0.5F};
    return add(convolution::with("", input(image, data_types::f32, format::byxf), {constant(filter)}, each));
  };
  averaged(depthwise(shape{2, 19, 17, 35}, shape{19, 1, 3, 3}, 1), {2, 3});
  averaged(depthwise(shape{1, 32, 13, 14}, shape{32, 1, 3, 3}, 2), {2, 3});
  averaged(add(pooling::with("", input(shape{2, 3, 301}), pooling_mode::max, {{3}})), {2});
  averaged(add(reorder("", add(pooling::with("", input(shape{1, 1, 40, 40}, data_types::i8), pooling_mode::max, {{2}})),
                       data_types::f32)),
           {2, 3});
  options.kernels = kernel_family::cpu;
  // The smallest image has 6 kB. A tile leaves one partial mean, and its width depends on the registers.
  const auto is_small = ::testing::Lt(2000);
  std::vector<double> read;
  for (const launch_info& launch : check_with(options, engine_with_vectors(8, 32))) {
    if (launch.kernel == "generic/reduce") read.push_back(launch.bytes);
  }
  EXPECT_THAT(read, ::testing::ElementsAre(is_small, is_small, is_small, is_small));
}

TEST_F(patterns, a_scale_for_each_channel_of_many_pixels_moves_to_the_weights) {
  const auto packs = [&](const shape& image, const shape& scales, eltwise_mode mode) {
    test_case test;
    const primitive_id x = test.input(image, data_types::f32, format::byxf);
    const primitive_id scaled = test.add(eltwise("", test.input(scales, data_types::f32, format::byxf), x, mode));
    test.add(pooling::with("", test.add(convolution("", scaled, {test.constant(shape{8, image[1], 1, 1})})),
                           pooling_mode::max, {{2}}));
    return test.check_with({.kernels = kernel_family::cpu}).front().kernel == "cpu/pack";
  };
  EXPECT_TRUE(packs(shape{1, 22, 17, 19}, shape{1, 22, 1, 1}, eltwise_mode::prod));
  EXPECT_TRUE(packs(shape{2, 21, 17, 19}, shape{1, 1, 1, 1}, eltwise_mode::prod));
  EXPECT_FALSE(packs(shape{2, 22, 17, 19}, shape{2, 22, 1, 1}, eltwise_mode::prod));
  EXPECT_FALSE(packs(shape{1, 22, 17, 19}, shape{1, 22, 17, 1}, eltwise_mode::prod));
  EXPECT_FALSE(packs(shape{1, 22, 17, 19}, shape{1, 22, 1, 1}, eltwise_mode::sum));
}

TEST_F(patterns, layer_norm_is_formed_only_over_one_set_of_axes) {
  const auto spelt_out = [&](const primitive_id& name, std::int64_t centring_axis) {
    const primitive_id x = input(shape{9, 9});
    const primitive_id centred = combine(eltwise_mode::sub, x, add(reduce("", x, reduce_mode::mean, {centring_axis})));
    const primitive_id variance =
        add(reduce("", combine(eltwise_mode::pow, centred, number(2)), reduce_mode::mean, {1}));
    add(eltwise(name, centred,
                add(activation("", combine(eltwise_mode::sum, variance, number(0.25)), activation_func::sqrt)),
                eltwise_mode::div));
  };
  spelt_out("whole", 1);
  spelt_out("crossed", 0);
  EXPECT_THAT(operation_of("whole"), ::testing::EndsWith("axes=[1] epsilon=0.25"));
  EXPECT_THAT(operation_of("crossed"), ::testing::EndsWith("centre=false"));
  check_with({});
}

TEST_F(patterns, pointwise_nodes_fuse_through_views) {
  const primitive_id product = add(gemm("", input(shape{6, 5}), constant(shape{5, 12})));
  const primitive_id viewed = add(permute("", add(reshape("", product, shape{6, 1, 12})), {1, 0, 2}));
  add(activation(
      "", combine(eltwise_mode::sub, input(shape{1, 6, 12}), combine(eltwise_mode::prod, viewed, constant(shape{12}))),
      activation_func::relu));
  EXPECT_EQ(planned({.kernels = kernel_family::cpu}).size(), 1U);
  check_with({});
}

TEST_F(patterns, what_only_a_convolution_reads_is_applied_at_its_load_before_padding) {
  const primitive_id x = input(shape{2, 20, 9, 10}, data_types::f32, format::byxf);
  const auto shifted = [&] {
    return add(activation("", combine(eltwise_mode::sum, constant(shape{20, 1, 1}), x), activation_func::relu));
  };
  add(convolution("", shifted(), {constant(shape{35, 20, 1, 1})}));
  add(convolution::with("", shifted(), {constant(shape{20, 1, 3, 3})}, {.window = {.pad = {1}}, .groups = 20}));
  options.algorithms[add(convolution::with("", shifted(), {constant(shape{9, 20, 3, 3})}, {.window = {.pad = {1}}}))] =
      "winograd";
  options.kernels = kernel_family::cpu;
  for (const launch_info& launch : check_with(options)) EXPECT_NE(launch.kernel, "generic/pointwise");
  check_with({.kernels = kernel_family::generic});
}

}  // namespace
}  // namespace topofuse::testing
