#include "passes/slice_batch.hpp"

#include "graph/lower.hpp"
#include "passes/pipeline.hpp"
#include "runtime/engine_state.hpp"
#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

using ::testing::Each;
using ::testing::EndsWith;
using ::testing::Field;

graph optimized(const test_case& test) {
  graph whole =
      lower_topology(test.primitives, test.options, input_binding::of_values(test.primitives, test.inputs)).whole;
  run_passes(whole, graph_passes(test.options), test.options);
  return whole;
}

// Every axis has the batch's size, so that no mix of them shows in a shape.
int64_t most_slices_after(const std::function<void(test_case&, const primitive_id&)>& add_step) {
  test_case test;
  add_step(test, test.input(shape{4, 4, 4}));
  return most_slices(optimized(test));
}

#define SLICES(...) most_slices_after([](test_case& t, [[maybe_unused]] const primitive_id& x) { t.add(__VA_ARGS__); })

TEST(slices, are_possible_where_no_item_of_the_batch_needs_another) {
  EXPECT_EQ(SLICES(softmax("", x, 1)), 4);
  EXPECT_EQ(SLICES(normalisation("", x, {1, 2})), 4);
  EXPECT_EQ(SLICES(reduce("", x, reduce_mode::sum, {1})), 4);
  EXPECT_EQ(SLICES(permute("", x, {0, 2, 1})), 4);
  EXPECT_EQ(SLICES(reshape("", x, shape{2, 32})), 2);
  EXPECT_EQ(SLICES(crop("", x, shape{4, 2, 4}, {0, 3, 0}, {1, -1, 1})), 4);
  EXPECT_EQ(SLICES(resample("", x, shape{4, 4, 8})), 4);
  EXPECT_EQ(SLICES(concatenation("", {x, x}, 1)), 4);
  EXPECT_EQ(SLICES(eltwise("", x, t.constant(shape{4, 4}), eltwise_mode::sum)), 4);
  EXPECT_EQ(SLICES(gemm("", x, x)), 4);
  EXPECT_EQ(SLICES(attention("", x, x, x, t.constant(shape{4, 4}))), 4);
}

TEST(slices, are_refused_where_one_does) {
  EXPECT_EQ(SLICES(softmax("", x, -3)), 1);
  EXPECT_EQ(SLICES(normalisation("", x, {0, 2})), 1);
  EXPECT_EQ(SLICES(reduce("", x, reduce_mode::sum, {0}, false)), 1);
  EXPECT_EQ(SLICES(permute("", x, {1, 0, 2})), 1);
  EXPECT_EQ(SLICES(crop("", x, shape{4, 4, 4}, {3, 0, 0}, {-1, 1, 1})), 1);
  EXPECT_EQ(SLICES(crop("", x, shape{4, 4, 4}, {0, 0, 0}, {0, 1, 1})), 1);
  EXPECT_EQ(SLICES(resample("", x, shape{4, 4, 4}, {.scales = {1.2F, 1, 1}})), 1);
  EXPECT_EQ(SLICES(border("", x, {2, 0, 0}, {2, 0, 0})), 1);
  EXPECT_EQ(SLICES(concatenation("", {x, x}, 0)), 1);
  EXPECT_EQ(SLICES(concatenation("", {x, t.constant(shape{4, 4, 4})}, 1)), 1);
  EXPECT_EQ(SLICES(broadcast("", x, shape{4, 4, 4, 4})), 1);
  EXPECT_EQ(SLICES(eltwise("", x, t.constant(shape{4, 1, 1}), eltwise_mode::sum)), 1);
  EXPECT_EQ(SLICES(eltwise("", x, t.input(shape{4, 4}), eltwise_mode::sum)), 1);
  EXPECT_EQ(SLICES(convolution::with("", x, {x}, {})), 1);
  EXPECT_EQ(SLICES(gemm("", x, t.input(shape{4, 4}))), 1);
  EXPECT_EQ(SLICES(gemm("", t.input(shape{4, 4}), t.input(shape{4, 4}))), 1);
  EXPECT_EQ(SLICES(gemm("", x, t.constant(shape{4, 4, 4}))), 1);
  EXPECT_EQ(SLICES(attention("", x, x, x, t.constant(shape{4, 4, 4}))), 1);
  EXPECT_EQ(SLICES(attention("", t.input(shape{4, 4}), t.constant(shape{4, 4}), t.constant(shape{4, 4}),
                             t.constant(shape{4, 4}))),
            1);
}

#undef SLICES

TEST(slices, are_refused_where_a_ports_items_are_interleaved) {
  test_case test;
  test.add(softmax("", test.input(shape{4, 4, 4, 4}, data_types::f32, format::yxfb)));
  EXPECT_EQ(most_slices(optimized(test)), 1);
}

// The block's widest layer touches 1.3 MB for each image.
engine engine_with_cache_for_two_images() {
  engine changed;
  device_info& info = changed.get_state().target.info;
  info.compute_units = std::min<int64_t>(info.compute_units, 2);
  info.core_cache_bytes = (1 << 20) / info.compute_units;
  info.shared_cache_bytes = 4 << 20;
  return changed;
}

// Neither the images nor the results have a size that keeps a slice aligned.
test_case block_of(int64_t batch, int64_t classes = 7) {
  test_case test;
  const primitive_id x = test.input(shape{batch, 3, 79, 81});
  const primitive_id wide = test.add(
      convolution::with("", x, {test.constant(shape{49, 3, 3, 3})}, {.window = {.pad = {1}}, .relu_slope = 0}));
  const primitive_id back = test.add(convolution::with("", wide, {test.constant(shape{3, 49, 1, 1})}, {}));
  const primitive_id sum = test.add(eltwise("sum", back, x, eltwise_mode::sum));
  test.add(fully_connected("scores", sum, test.constant(shape{classes, 3 * 79 * 81})));
  test.options.outputs = {"sum", "scores"};
  return test;
}

TEST(slices, of_a_batch_that_outgrows_the_cache_give_the_whole_result) {
  if (test_engine().get_info().is_gpu) GTEST_SKIP() << "only a CPU takes slices";
  const engine device = engine_with_cache_for_two_images();
  const test_case test = block_of(6);
  EXPECT_THAT(test.check_with(test.options, device), Each(Field(&launch_info::result, EndsWith(", 3 times"))));
  for (const char* algorithm : {"generic", "clblast"}) {
    build_options options = test.options;
    options.algorithm = algorithm;
    test.check_with(options, device);
  }
}

TEST(slices, are_not_taken_if_the_batch_fits_or_the_weights_outweigh_it) {
  const device_info device = engine_with_cache_for_two_images().get_info();
  for (const test_case& test : {block_of(2), block_of(6, 200)})
    EXPECT_THAT(test.planned(test.options, device), Each(Field(&launch_info::result, EndsWith("]"))));
}

TEST(slices, are_not_taken_if_only_tiny_ones_divide_the_batch) {
  const auto slices_of = [](int64_t rows) {
    test_case test;
    test.add(normalisation("", test.add(softmax("", test.input(shape{rows, 512}), 1)), {1}));
    return best_slices(optimized(test), engine_with_cache_for_two_images().get_info());
  };
  EXPECT_EQ(slices_of(1024), 2);
  EXPECT_EQ(slices_of(1021), 1);
}

TEST(slices, do_not_repeat_a_constant_that_is_too_large_to_fold) {
  const auto slices_of = [](int64_t depth) {
    test_case test = block_of(6);
    const primitive_id shift = test.add(gemm("", test.constant(shape{1, depth}), test.constant(shape{depth, 1})));
    test.options.outputs = {test.add(eltwise("", "scores", shift, eltwise_mode::sum))};
    return best_slices(optimized(test), engine_with_cache_for_two_images().get_info());
  };
  EXPECT_EQ(slices_of(500'000), 3);
  EXPECT_EQ(slices_of(600'000), 1);
}

TEST(slices, are_all_profiled_verified_and_saved) {
  const engine device = engine_with_cache_for_two_images();
  const test_case test = block_of(6);
  network sliced(device, test.primitives, test.options);
  for (const auto& [id, values] : test.inputs) sliced.set_input_data(id, values);

  double operations = 0;
  for (const launch_info& launch : sliced.profile(1).launches) operations += launch.operations;
  EXPECT_EQ(operations, 2 * 6 * 79 * 81 * (49 * (27 + 3) + 7 * 3));

  const std::vector<launch_check> checks = sliced.verify();
  EXPECT_EQ(checks.size(), 3);
  for (const launch_check& check : checks) EXPECT_LE(check.error, check.tolerance) << check.launch.node;

  const std::filesystem::path file = std::filesystem::path(::testing::TempDir()) / "slices.tfz";
  sliced.save(file);
  network saved = model_file(file).build(device, test.options);
  for (const auto& [id, values] : test.inputs) saved.set_input_data(id, values);
  EXPECT_TRUE(agrees(saved.execute().at("scores").get_memory(),
                     interpret(test.primitives, test.inputs, test.options).at("scores")));
  EXPECT_EQ(saved.programs_built(), 0);
  std::filesystem::remove(file);
}

}  // namespace
}  // namespace topofuse::testing
