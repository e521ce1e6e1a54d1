#include <algorithm>
#include <cmath>

#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

// Each alone, with the passes on: a pointwise kernel is the same with them off.
void check_both_widths(const test_case& test) {
  test.check_with({.kernels = kernel_family::cpu});
  if (is_full_run()) test.check();
}

TEST(activation, every_function_agrees_and_passes_nan_and_infinity) {
  test_case test;
  const primitive_id x = test.input(f32_values(shape{19}, {-INFINITY, -20, -3.5, -2.5, -1, -0.5, -1e-3, 0, 1e-3, 0.3,
                                                           0.5, 0.9, 1, 1.5, 2.5, 4, 9, INFINITY, NAN}));
  for (int function = 0; function < static_cast<int>(activation_func::bit_not); ++function) {
    test.add(activation("", x, static_cast<activation_func>(function), {0.25, 0.5}));
  }
  check_both_widths(test);
}

TEST(activation, known_answers) {
  test_case test;
  const primitive_id x = test.input(f32_values(shape{4}, {-2.5, -1, 0.5, 2}));
  test.expect(test.add(activation("", x, activation_func::round)), {-3, -1, 1, 2});
  test.expect(test.add(activation("", x, activation_func::round_even)), {-2, -1, 0, 2});
  test.expect(test.add(activation("", x, activation_func::gelu)),
              {-0.0155241633, -0.158655254, 0.345731231, 1.95449974});
  test.expect(test.add(activation("", x, activation_func::gelu_tanh)),
              {-0.0150842661, -0.158808009, 0.345714010, 1.95459769});
  test.expect(test.add(activation("", x, activation_func::hard_swish)),
              {-0.208333333, -0.333333333, 0.291666667, 1.66666667});
  test.check();
}

TEST(activation, fast_exp_and_erf_are_accurate_over_their_range) {
  std::vector<double> values;
  for (int i = -8600; i <= 8870; ++i) values.push_back(i * 0.01);
  const topology both(input_layout("x", data_types::f32, {std::ssize(values)}),
                      activation("exp", "x", activation_func::exp), activation("erf", "x", activation_func::erf));
  const memory x = f32_values(shape{std::ssize(values)}, values);
  network compiled(test_engine(), both);
  compiled.set_input_data("x", x);
  const auto results = compiled.execute();
  const std::vector<double> exact = x.to_reals();
  const std::vector<double> exps = results.at("exp").get_memory().to_reals();
  const std::vector<double> erfs = results.at("erf").get_memory().to_reals();
  for (std::size_t i = 0; i < exact.size(); ++i) {
    ASSERT_NEAR(exps[i], std::exp(exact[i]), 4e-7 * std::exp(exact[i])) << exact[i];
    ASSERT_NEAR(erfs[i], std::erf(exact[i]), 4e-7 * std::abs(std::erf(exact[i]))) << exact[i];
  }
}

// Sixteen lanes have a form of their own on AVX-512.
TEST(activation, sigmoid_is_accurate_in_its_tails_and_beyond) {
  std::vector<double> values{-INFINITY, -3e38, -1e20, -2e5, -120, 120, 2e5, 1e20, 3e38, INFINITY};
  for (int i = -8000; i <= 9000; ++i) values.push_back(i * 0.01);
  const topology alone(input_layout("x", data_types::f32, {std::ssize(values)}),
                       activation("y", "x", activation_func::sigmoid));
  const memory x = f32_values(shape{std::ssize(values)}, values);
  const std::vector<double> exact = x.to_reals();
  for (const int lanes : {8, 16}) {
    network compiled(engine_with_vectors(lanes, 32), alone);
    compiled.set_input_data("x", x);
    const std::vector<double> results = compiled.execute().at("y").get_memory().to_reals();
    for (std::size_t i = 0; i < exact.size(); ++i) {
      const double wanted = static_cast<float>(1 / (1 + std::exp(-exact[i])));
      // log2(e) is rounded, and its error grows with the exponent.
      ASSERT_NEAR(results[i], wanted, (6e-7 + 2e-8 * std::clamp(-exact[i], 0.0, 90.0)) * wanted) << exact[i];
    }
  }
}

TEST(eltwise, every_mode_on_floats) {
  test_case test;
  const primitive_id a = test.input(f32_values(shape{9}, {-7, -1, 0, 2, 5.5, 3, NAN, 1, INFINITY}));
  const primitive_id b = test.input(f32_values(shape{9}, {2, -1, 3, 0, -2, 3, 1, NAN, 2}));
  for (int mode = 0; mode < static_cast<int>(eltwise_mode::bit_and); ++mode)
    test.add(eltwise("", a, b, static_cast<eltwise_mode>(mode)));
  check_both_widths(test);
}

TEST(eltwise, every_mode_on_integers) {
  test_case test;
  for (const data_types type : {data_types::i32, data_types::u8}) {
    const primitive_id a = test.input(memory::of_integers(type, shape{9}, {-7, INT32_MIN, 0, 2, 100, 3, 7, -1, 5}));
    const primitive_id b = test.input(memory::of_integers(type, shape{9}, {2, -1, 3, 0, 5, 3, -2, -3, 40}));
    for (int mode = 0; mode <= static_cast<int>(eltwise_mode::shift_right); ++mode) {
      const bool is_comparison =
          mode >= static_cast<int>(eltwise_mode::ne) && mode <= static_cast<int>(eltwise_mode::logic_or);
      if (is_full_run() || !is_comparison) test.add(eltwise("", a, b, static_cast<eltwise_mode>(mode)));
    }
  }
  check_both_widths(test);
}

TEST(eltwise, broadcasts_across_formats) {
  test_case test;
  test.expect(test.add(eltwise("", test.input(f32_values(shape{2, 1}, {10, 20})),
                               test.input(f32_values(shape{3}, {1, 2, 3})), eltwise_mode::sub)),
              {9, 8, 7, 19, 18, 17});
  test.add(eltwise("", test.input(shape{2, 17, 3, 17}, data_types::f32, format::yxfb),
                   test.input(shape{2, 17, 1, 17}, data_types::f32, format::byxf), eltwise_mode::div));
  test.add(topofuse::select("", test.input(shape{5, 1}, data_types::boolean), test.input(shape{5, 11}),
                            test.constant(shape{})));
  test.add(eltwise("", test.input(shape{0, 3}), test.input(shape{3}), eltwise_mode::sum));
  test.check();
}

TEST(eltwise, mismatched_operands_are_refused) {
  test_case shapes;
  shapes.add(eltwise("add", shapes.input(shape{2, 3}), shapes.input(shape{4}), eltwise_mode::sum));
  EXPECT_EQ(shapes.refusal(), "add (eltwise): [2,3] and [4] do not broadcast");
  test_case types;
  types.add(eltwise("add", types.input(shape{2}), types.input(shape{2}, data_types::i8), eltwise_mode::sum));
  EXPECT_EQ(types.refusal(), "add (eltwise): sum needs operands of one type, but has f32 and i8");
}

TEST(reorder, converts_types) {
  test_case test;
  const primitive_id x = test.input(f32_values(shape{9}, {-300, -1.9, 0, 0.5, 1.9, 2049, 1e10, NAN, 1.00390625}));
  test.expect(test.add(reorder("", x, data_types::i8)), {-128, -1, 0, 0, 1, 127, 127, 0, 1});
  test.expect(test.add(reorder("", x, data_types::boolean)), {1, 1, 0, 1, 1, 1, 1, 1, 1});
  test.expect(test.add(reorder("", test.add(reorder("", x, data_types::f16)), data_types::f32)),
              {-300, -1.900390625, 0, 0.5, 1.900390625, 2048, INFINITY, NAN, 1.00390625});
  test.expect(test.add(reorder("", test.add(reorder("", x, data_types::bf16)), data_types::f32)),
              {-300, -1.8984375, 0, 0.5, 1.8984375, 2048, 9999220736, NAN, 1});
  test.expect(
      test.add(reorder("", test.input(memory::of_integers(data_types::i64, shape{2}, {257, -1})), data_types::u8)),
      {1, 255});
  test.check();
}

TEST(reorder, stores_each_format_in_its_own_order) {
  topology all(input_layout("x", {data_types::f32, format::bfyx, {2, 2, 2, 1}}));
  const std::map<format, std::vector<float>> buffers{{format::byxf, {0, 2, 1, 3, 4, 6, 5, 7}},
                                                     {format::yxfb, {0, 4, 2, 6, 1, 5, 3, 7}},
                                                     {format::fyxb, {0, 4, 1, 5, 2, 6, 3, 7}}};
  for (const auto& entry : buffers)
    all.add(reorder(std::string(to_string(entry.first)), "x", entry.first, data_types::f32));
  network compiled(test_engine(), all);
  compiled.set_input_data("x", f32_values(shape{2, 2, 1, 2}, {0, 1, 2, 3, 4, 5, 6, 7}));
  const auto results = compiled.execute();
  for (const auto& [order, buffer] : buffers) {
    const memory result = results.at(std::string(to_string(order))).get_memory();
    const mapping<float> values = result.pointer<float>();
    EXPECT_EQ(result.get_layout().format, order);
    EXPECT_EQ(std::vector(values.begin(), values.end()), buffer);
  }
}

}  // namespace
}  // namespace topofuse::testing
