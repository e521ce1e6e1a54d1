// The values here are whole numbers of steps, so int8 must give exactly what the interpreter gives in f32.
#include "passes/quantize.hpp"

#include "narrow_graphs.hpp"

namespace topofuse::testing {
namespace {

// Ranges for which a step is 1.
constexpr std::pair<float, float> shifted{-100, 155};
constexpr std::pair<float, float> symmetric{-128, 127};
constexpr std::pair<float, float> positive{0, 255};

calibration_table table_for(const test_case& test, const std::map<primitive_id, std::pair<float, float>>& ranges = {}) {
  graph whole = lower_topology(test.primitives, {}, input_binding::of_values(test.primitives, test.inputs)).whole;
  calibration_table table;
  for (const float_layer& layer : float_layers(whole)) {
    const auto [least, greatest] = ranges.contains(layer.name) ? ranges.at(layer.name) : shifted;
    table.layers.push_back({layer.name, layer.fingerprint(), least, greatest});
  }
  return table;
}

void use_table(test_case& test, const calibration_table& table) {
  test.options.set_option(build_option::precision(precision_mode::int8));
  test.options.set_option(build_option::calibration(table));
}

// Each feature has the full range in units of its own, which one scale for all would not hold.
primitive_id exact_weights(test_case& test, const shape& sizes, double unit = 1) {
  std::vector<double> values = whole_numbers(test, sizes, -127, 127).to_reals();
  const int64_t depth = sizes.count() / sizes[0];
  for (int64_t i = 0; i < sizes.count(); ++i)
    values[i] = (i % depth == 0 ? 127 : values[i]) * unit / static_cast<double>(1 << (i / depth % 4));
  return test.constant(f32_values(sizes, values));
}

// Picks one channel for each feature, so that values stay whole and small.
primitive_id picking_weights(test_case& test, int64_t features, int64_t channels) {
  std::vector<double> values(features * channels);
  for (int64_t i = 0; i < features; ++i) values[i * channels + (i * 5 + 1) % channels] = i % 2 == 0 ? 1 : -1;
  return test.constant(f32_values(shape{features, channels, 1, 1}, values));
}

void check_each_family(const test_case& test) {
  build_options plain = test.options;
  plain.kernels = kernel_family::generic;
  plain.optimize_data = false;
  test.check_with(plain);
  test.check_with(test.options);
}

TEST(quantize, the_known_pitfalls_give_exact_results) {
  test_case test;
  const primitive_id image = test.input(whole_numbers(test, shape{2, 17, 5, 6}, -100, 155));
  test.add(convolution::with(
      "padding is the zero point", image, {exact_weights(test, shape{3, 17, 3, 3})},
      {.bias = {test.constant(shape{3})}, .window = {.stride = {2, 1}, .pad = {1, 2}, .pad_after = {2, 0}}}));

  const primitive_id centred = test.input(whole_numbers(test, shape{2, 3, 4, 5}, -100, 100));
  const primitive_id active =
      test.add(convolution::with("relu", centred, {picking_weights(test, 3, 3)}, {.relu_slope = 0}));
  test.add(convolution("after a relu, under a symmetric range", active, {exact_weights(test, shape{2, 3, 1, 1})}));

  test.add(convolution::with("a bias of 10^15 steps", centred, {exact_weights(test, shape{2, 3, 1, 1}, 1e-12)},
                             {.bias = {test.constant(f32_values(shape{2}, {1000, -1000}))}}));
  test.add(
      convolution("no weights at all", centred, {test.constant(f32_values(shape{2, 3, 1, 1}, {0, 0, 0, 0, 0, 0}))}));

  const primitive_id largest = test.input(f32_values(shape{3, 64}, std::vector<double>(192, 255)));
  std::vector<double> extremes(128, 127);
  std::fill(extremes.begin() + 64, extremes.end(), -127);
  test.add(fully_connected("pairs past 16 bits", largest, test.constant(f32_values(shape{2, 64}, extremes))));
  test.expect("pairs past 16 bits", {2072640, -2072640, 2072640, -2072640, 2072640, -2072640});

  use_table(test,
            table_for(test, {{"after a relu, under a symmetric range", symmetric}, {"pairs past 16 bits", positive}}));
  for (const auto& [name, types] : types_at(test, "convolution")) EXPECT_THAT(types, HasSubstr("u8 i8")) << name;
  EXPECT_EQ(types_at(test, "gemm").begin()->second, "u8 i8 -> f32");
  check_each_family(test);
}

TEST(quantize, tensors_stay_in_8_bits_through_residuals_pooling_and_concatenation) {
  test_case test;
  const primitive_id image = test.input(whole_numbers(test, shape{2, 3, 6, 8}, -40, 40));
  test.add(convolution("stem", image, {picking_weights(test, 8, 3)}));
  test.add(pooling::with("pool", "stem", pooling_mode::max, {.size = {3}, .window = {.stride = {2}, .pad = {1}}}));
  test.add(convolution("inner", "pool", {picking_weights(test, 8, 8)}));
  test.add(eltwise("sum", "inner", "pool", eltwise_mode::sum, {.relu_slope = 0}));
  test.add(convolution("left", "sum", {picking_weights(test, 3, 8)}));
  test.add(convolution("right", "sum", {picking_weights(test, 5, 8)}));
  test.add(concatenation("both", {"left", "right"}));
  test.add(convolution::with("depthwise", "both", {test.constant(shape{8, 1, 3, 3})},
                             {.window = {.pad = {1}}, .groups = 8}));
  use_table(test, table_for(test, {{"left", positive}, {"right", positive}}));

  const std::string bytes = "u8 i8 -> u8";
  EXPECT_EQ(
      types_at(test, "convolution"),
      (named_types{
          {"stem", bytes}, {"inner", bytes}, {"left", bytes}, {"right", bytes}, {"depthwise", "f32 f32 -> f32"}}));
  EXPECT_EQ(types_at(test, "pooling"), (named_types{{"pool", "u8 -> u8"}}));
  EXPECT_EQ(types_at(test, "concatenation"), (named_types{{"both", "u8 u8 -> u8"}}));
  EXPECT_EQ(types_at(test, "pointwise").size(), 2U) << "only the image is narrowed, and the depthwise input widened";
  EXPECT_THAT(graph_view::optimized(test.primitives, test.options).at("stem").primitives,
              ::testing::ElementsAre("stem"));
  check_each_family(test);
}

TEST(quantize, a_clamp_is_left_to_the_cast_only_where_both_give_the_same) {
  for (const auto& [low, high, is_dropped] : {std::tuple(0.F, 255.F, true), {0.F, 6.F, false}, {1.F, 300.F, false}}) {
    test_case test;
    const primitive_id image = test.input(whole_numbers(test, shape{2, 3, 4, 5}, -100, 155));
    test.add(convolution("first", image, {picking_weights(test, 4, 3)}));
    test.add(activation("clamp", "first", activation_func::clamp, {low, high}));
    test.add(convolution("second", "clamp", {exact_weights(test, shape{2, 4, 1, 1})}));
    use_table(test, table_for(test, {{"second", positive}}));
    EXPECT_EQ(!graph_view::optimized(test.primitives, test.options).to_text().contains("clamp("), is_dropped);
    test.check_with(test.options);
  }
}

TEST(quantize, boxes_and_scores_never_share_a_scale) {
  test_case test;
  const primitive_id features = test.input(whole_numbers(test, shape{1, 4, 3, 3}, -100, 155));
  test.add(convolution("boxes", features, {exact_weights(test, shape{4, 4, 1, 1})}));
  test.add(convolution("scores", features, {exact_weights(test, shape{2, 4, 1, 1}, 1e-6)}));
  test.add(concatenation("detections", {"boxes", "scores"}));
  use_table(test, table_for(test));
  EXPECT_EQ(types_at(test, "concatenation"), (named_types{{"detections", "f32 f32 -> f32"}}));
}

TEST(quantize, a_table_serves_only_its_own_model) {
  const auto model = [](unsigned seed, const primitive_id& name) {
    test_case test(seed);
    test.add(fully_connected(name, test.input(shape{1, 4}), test.constant(shape{3, 4})));
    return test;
  };
  test_case own = model(1, "head");
  calibration_table table = table_for(own);
  const auto refusal_with = [&](test_case test) {
    use_table(test, table);
    return test.refusal();
  };
  EXPECT_EQ(refusal_with(own), "");
  EXPECT_THAT(refusal_with(model(2, "head")), AllOf(HasSubstr("another model"), HasSubstr("\"head\" has the weights")));
  EXPECT_THAT(refusal_with(model(1, "tail")), AllOf(HasSubstr("another model"), HasSubstr("no layer \"tail\"")));
  table.layers[0].least = 200;
  EXPECT_THAT(refusal_with(own), HasSubstr("\"head\" the range [200, 155]"));

  own.options.precision = precision_mode::int8;
  EXPECT_THAT(own.refusal(), HasSubstr("needs a calibration table"));
  use_table(own, table);
  own.options.precision = precision_mode::f32;
  EXPECT_THAT(own.refusal(), HasSubstr("only at the precision int8"));
}

}  // namespace
}  // namespace topofuse::testing
