// Paired products must be as good as plain ones, whatever the units of their operands.
#include <cmath>

#include "core/cpu_fast_paths.hpp"
#include "primitives/kernels/cpu_blocking.hpp"
#include "runtime/engine_state.hpp"
#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;

const build_options in_pairs{.kernels = kernel_family::cpu, .algorithm = "paired"};

// The kernels are portable, so any processor can stand in for one that has the adders.
const engine& pairing_engine() {
  static const auto* const shared = [] {
    const auto* made = new engine(engine_with_vectors(16, 32));
    made->get_state().target.info.fast_paths = {std::string(cpu_fast_path::separate_adders)};
    return made;
  }();
  return *shared;
}

// A product whose operands a test may change first. Its last eight columns are in half a panel.
struct matrices {
  static constexpr int64_t rows = 20;
  static constexpr int64_t depth = 200;
  static constexpr int64_t columns = 40;
  test_case source;
  std::vector<double> left = source.random_values(shape{rows, depth}).to_reals();
  std::vector<double> right = source.random_values(shape{depth, columns}).to_reals();

  double& a(int64_t row, int64_t k) { return left[row * depth + k]; }
  double& b(int64_t k, int64_t column) { return right[k * columns + column]; }

  // Each result must be within `tolerance` of the root of the sum of its own terms' squares.
  void expect_accurate(double tolerance = 1e-5) {
    test_case test;
    const primitive_id x = test.input(f32_values(shape{rows, depth}, left));
    const primitive_id y = test.add(gemm("", x, test.constant(f32_values(shape{depth, columns}, right))));
    network compiled(pairing_engine(), test.primitives, in_pairs);
    ASSERT_THAT(compiled.get_launches().back().kernel, HasSubstr("10x32"));
    compiled.set_input_data(x, test.inputs.at(x));
    const std::vector<double> actual = compiled.execute().at(y).get_memory().to_reals();
    for (int64_t i = 0; i < rows * columns; ++i) {
      double sum = 0;
      double squares = 0;
      for (int64_t k = 0; k < depth; ++k) {
        const double term = a(i / columns, k) * b(k, i % columns);
        sum += term;
        squares += term * term;
      }
      const double allowed = std::isfinite(sum) ? tolerance * std::sqrt(squares) : 0;
      ASSERT_THAT(actual[i], ::testing::NanSensitiveDoubleNear(sum, allowed))
          << "row " << i / columns << ", column " << i % columns;
    }
  }
};

TEST(paired, products_of_ragged_sizes) {
  test_case test;
  for (const auto& [rows, depth, columns] : {std::array<int64_t, 3>{25, 1, 33},
                                             {13, 47, 5},
                                             {23, 50, 100},
                                             {1, 97, 17},
                                             {35, 2200, 70},
                                             {20, 96, 48},
                                             {40, 7, 80}}) {
    test.add(gemm("", test.input(shape{rows, depth}), test.constant(shape{columns, depth}), {.transpose_b = true}));
  }
  test.add(gemm("", test.input(shape{3, 12, 49}), test.constant(shape{3, 49, 20})));
  EXPECT_THAT(test.check_with(in_pairs, pairing_engine()), Contains(Field(&launch_info::kernel, HasSubstr("balance"))));
}

TEST(paired, convolutions_with_padding_groups_and_a_load) {
  test_case test;
  const primitive_id x = test.input(shape{2, 130, 7, 6}, data_types::f32, format::byxf);
  test.add(convolution::with("", x, {test.constant(shape{35, 130, 3, 3})}, {.window = {.stride = {2}, .pad = {3}}}));
  test.add(convolution::with("", x, {test.constant(shape{40, 65, 1, 2})}, {.groups = 2}));
  test.add(convolution::with("", test.add(activation("", x, activation_func::relu)),
                             {test.constant(shape{32, 130, 1, 1})}, {}));
  test.check_with(in_pairs, pairing_engine());
}

TEST(paired, rows_columns_and_channels_may_each_have_their_own_units) {
  matrices product;
  for (int64_t k = 0; k < matrices::depth; ++k) {
    const double unit = std::pow(10, k % 13 - 6);
    for (int64_t row = 0; row < matrices::rows; ++row) product.a(row, k) *= unit * std::pow(30, row - 7);
    for (int64_t column = 0; column < matrices::columns; ++column) product.b(k, column) *= std::pow(1.2, column) / unit;
  }
  product.expect_accurate();
}

TEST(paired, positive_values_do_not_swamp_small_sums) {
  matrices product;
  for (double& value : product.left) value = 1 + value / 100;
  product.expect_accurate(3e-6);
}

TEST(paired, a_zero_weight_hides_a_huge_value) {
  matrices product;
  // The error is that of a typical sum, so a weight that is merely small would have a larger relative one.
  for (int64_t column = 0; column < matrices::columns; ++column)
    product.b(7, column) += product.b(7, column) < 0 ? -0.1 : 0.1;
  product.b(7, 21) = product.b(7, 35) = 0;
  for (const double huge : {1e3, 1e4, 1e5, 1e6, 1e12}) {
    product.a(3, 7) = huge;
    product.expect_accurate(huge < 1e6 ? 2e-3 : 1e-5);
  }
  for (int64_t column = 0; column < matrices::columns; ++column) product.b(7, column) = 0;
  product.expect_accurate();
}

TEST(paired, zeros_give_exact_zeros) {
  matrices product;
  for (int64_t k = 0; k < matrices::depth; ++k) product.a(5, k) = product.b(k, 17) = product.b(k, 39) = 0;
  product.expect_accurate();
}

TEST(paired, values_whose_squares_are_out_of_range) {
  matrices product;
  for (int64_t k = 0; k < matrices::depth; ++k) {
    product.a(2, k) *= 1e30;
    product.a(9, k) *= 1e-30;
  }
  product.expect_accurate();
  product = matrices();
  for (int64_t k = 0; k < matrices::depth; ++k) product.b(k, 4) *= 1e-30;
  product.expect_accurate();
}

TEST(paired, special_values_reach_only_their_row_or_column) {
  for (const int64_t k : {3, 100, 199}) {
    for (const double special : {NAN, INFINITY, -INFINITY}) {
      matrices in_left;
      in_left.a(6, k) = special;
      in_left.expect_accurate();
      matrices in_right;
      in_right.b(k, 18) = in_right.b(k, 33) = special;
      in_right.expect_accurate();
    }
  }
}

// A run is staged on the stack, so one that a long limit divides must not stay whole under a short one.
TEST(paired, a_sum_with_only_long_divisors_is_still_divided) {
  const contraction whole{{.view = strided::row_major({1, 2, int64_t{1004} * 251})}, {}, {}, 1, 1};
  EXPECT_EQ(depth_runs(whole, 1024), (integers{251, 1004}));
  EXPECT_EQ(depth_runs(whole, 256), (integers{251, 1004}));
}

TEST(paired, is_chosen_for_dense_weights_and_never_for_a_selection) {
  const auto launches = [](bool is_dense) {
    test_case test;
    std::vector<double> weights = test.random_values(shape{512, 512}).to_reals();
    for (std::size_t i = 0; !is_dense && i < weights.size(); ++i) weights[i] = i % 513 == 0 ? 1 : 0;
    test.add(gemm("", test.input(shape{120, 512}), test.constant(f32_values(shape{512, 512}, weights))));
    return test.planned({.kernels = kernel_family::cpu}, pairing_engine().get_info());
  };
  EXPECT_THAT(launches(true), Contains(Field(&launch_info::algorithm, "paired")));
  EXPECT_THAT(launches(false), Not(Contains(Field(&launch_info::algorithm, "paired"))));
}

}  // namespace
}  // namespace topofuse::testing
