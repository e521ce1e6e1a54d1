#include <cmath>

#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

TEST(gemm, known_answers) {
  test_case test;
  const primitive_id a = test.input(f32_values(shape{2, 2}, {1, 2, 3, 4}));
  const primitive_id b = test.constant(f32_values(shape{2, 2}, {5, 6, 7, 8}));
  test.expect(test.add(gemm("", a, b)), {19, 22, 43, 50});
  test.expect(
      test.add(gemm("", a, b,
                    {.c = test.constant(f32_values(shape{2}, {1, -1})), .transpose_a = true, .alpha = 2, .beta = 10})),
      {62, 50, 86, 78});
  test.expect(test.add(fully_connected("", a, b, test.constant(f32_values(shape{1, 1, 1, 2}, {1, 2})))),
              {18, 25, 40, 55});
  test.check();
}

TEST(gemm, batches_broadcast_and_sizes_are_ragged) {
  test_case test;
  test.add(gemm("", test.input(shape{2, 1, 7, 5}), test.input(shape{3, 19, 5}), {.transpose_b = true}));
  test.add(gemm("", test.input(shape{2, 13, 2711}), test.constant(shape{2711, 35})));
  test.add(gemm("", test.input(shape{29, 3000}), test.constant(shape{3000, 50})));
  test.add(gemm("", test.input(shape{3, 0}), test.input(shape{0, 4})));
  test.add(fully_connected("", test.input(shape{1, 5, 3, 4}, data_types::f32, format::byxf),
                           test.constant(shape{70, 5, 3, 4}), test.constant(shape{70})));
  test.check();
}

TEST(gemm, few_columns_take_two_terms_in_a_lane) {
  test_case test;
  const memory rows = test.random_values(shape{23, 70});
  rows.pointer<float>()[70] = INFINITY;
  for (const int64_t columns : {3, 16, 21, 40}) test.add(gemm("", test.input(rows), test.constant(shape{70, columns})));
  test.add(gemm("", test.input(shape{2, 9, 5400}), test.input(shape{2, 24, 5400}), {.transpose_b = true}));
  for (const launch_info& launch :
       test.check_with({.kernels = kernel_family::cpu, .algorithm = "tiled"}, engine_with_vectors(16, 32)))
    EXPECT_THAT(launch.kernel, ::testing::ContainsRegex("in twins|pack"));
  test.check_with({.kernels = kernel_family::cpu}, engine_with_vectors(8, 16));
}

// The depths give a tile's loop fewer turns than it has rows, as many, and more.
TEST(gemm, a_tile_is_stored_during_the_next) {
  test_case test;
  for (const auto& [rows, depth] : {std::pair<int64_t, int64_t>{301, 9}, {303, 14}, {299, 16}, {5, 24}, {211, 41}}) {
    const primitive_id sums = test.add(
        gemm("", test.input(shape{rows, depth}), test.constant(shape{depth, 91}), {.c = test.input(shape{rows, 91})}));
    test.add(activation("", sums, activation_func::silu));
  }
  for (const int width : {8, 16})
    test.check_with({.kernels = kernel_family::cpu}, engine_with_vectors(width, 2 * width));
}

TEST(gemm, mismatched_operands_are_refused) {
  test_case test;
  test.add(gemm("product", test.input(shape{2, 3}), test.input(shape{4, 5})));
  EXPECT_THAT(test.refusal(),
              ::testing::ContainsRegex("^product .gemm.: .* has rows of 3 values, but .* has columns of 4"));
}

TEST(attention, known_answer_and_masks) {
  test_case test;
  test.expect(
      test.add(attention(
          "", test.input(f32_values(shape{1, 1}, {1})), test.input(f32_values(shape{3, 1}, {0, std::log(3), 9})),
          test.input(f32_values(shape{3, 1}, {4, 8, 100})), test.input(f32_values(shape{3}, {0, 0, -INFINITY})))),
      {7});
  test.add(attention("", test.input(shape{2, 3, 13, 10}), test.input(shape{2, 1, 37, 10}),
                     test.input(shape{2, 1, 37, 18}), test.input(shape{2, 1, 1, 37})));
  test.check();
}

}  // namespace
}  // namespace topofuse::testing
