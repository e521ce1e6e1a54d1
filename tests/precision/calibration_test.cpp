#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "narrow_graphs.hpp"
#include "runtime/histogram.hpp"

namespace topofuse::testing {
namespace {

namespace fs = std::filesystem;

TEST(histogram, each_method_finds_its_range) {
  std::mt19937 random(1);
  std::exponential_distribution<float> size;
  std::vector<float> values(200000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = size(random) * (i % 2 == 0 ? 1 : -0.5F);
  histogram seen;
  seen.add(std::span(values).first(1000));
  seen.add(std::span(values).subspan(1000));
  std::ranges::sort(values);

  EXPECT_EQ(seen.whole().least, values.front());
  EXPECT_EQ(seen.whole().greatest, values.back());
  EXPECT_NEAR(seen.without_tails(0.01).least, values[2000], -0.01 * values[2000]);
  EXPECT_NEAR(seen.without_tails(0.01).greatest, values[197999], 0.01 * values[197999]);

  const auto error_in = [&](float least, float greatest) {
    const double step = (greatest - least) / 63;
    return std::ranges::fold_left(values, 0.0, [&](double total, float value) {
      return total + std::pow(std::round(std::clamp(value, least, greatest) / step) * step - value, 2);
    });
  };
  const value_interval best = seen.with_least_error(63);
  for (const float factor : {0.75F, 1.3F})
    EXPECT_LT(error_in(best.least, best.greatest), error_in(best.least * factor, best.greatest * factor));

  EXPECT_TRUE(seen.is_finite());
  seen.add(std::vector{-INFINITY});
  EXPECT_FALSE(seen.is_finite());
}

double error_over_deviation(const std::vector<double>& actual, const std::vector<double>& exact) {
  const double mean = std::ranges::fold_left(exact, 0.0, std::plus()) / static_cast<double>(exact.size());
  double error = 0;
  double variation = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(actual[i] - exact[i], 2);
    variation += std::pow(exact[i] - mean, 2);
  }
  return std::sqrt(error / variation);
}

// "scores" ignores a feature that is 1,000 times the others, which 8 bits therefore lose. Beside "boxes" its error
// would be too small to see.
TEST(calibrate, the_guard_leaves_the_harmful_layer_in_f32_and_predicts_the_error) {
  test_case test;
  const primitive_id x = test.input(shape{32, 4});
  const primitive_id uneven =
      test.add(eltwise("", x, test.constant(f32_values(shape{4}, {1000, 1, 1, 1})), eltwise_mode::prod));
  test.add(gemm("scores", uneven, test.constant(f32_values(shape{4, 1}, {0, 0.5, -1, 0.25}))));
  test.add(gemm("boxes", x, test.constant(whole_numbers(test, shape{4, 4}, -640, 640))));
  test.add(concatenation("detections", {"boxes", "scores"}));

  std::map<std::string, std::size_t> left;
  calibration_options options{.method = calibration_method::min_max, .error_budget = 0.05};
  options.build.progress = [&](std::string_view work, std::size_t done, std::size_t total) {
    left[std::string(work)] = total - done;
  };
  const calibration_table table =
      calibrate(test_engine(), test.primitives, {1, [&](std::size_t) { return test.inputs; }}, options);
  for (const char* work : {"Measuring ranges", "Measuring each layer", "Choosing layers"}) EXPECT_EQ(left.at(work), 0U);

  ASSERT_EQ(table.layers.size(), 2U);
  const std::vector<double> given = test.inputs.at(x).to_reals();
  EXPECT_EQ(table.layers[0].name, "boxes");
  EXPECT_TRUE(table.layers[0].is_int8);
  EXPECT_EQ(table.layers[0].least, *std::ranges::min_element(given));
  EXPECT_FALSE(table.layers[1].is_int8);
  EXPECT_THAT(table.layers[1].reason, HasSubstr("alone it gives an error of"));

  build_options int8{.outputs = {"boxes", "scores"}, .precision = precision_mode::int8};
  int8.set_option(build_option::calibration(table));
  network quantized(test_engine(), test.primitives, int8);
  quantized.set_input_data(x, test.inputs.at(x));
  const auto actual = quantized.execute();
  const named_memories exact = interpret(test.primitives, test.inputs, {.outputs = int8.outputs});
  EXPECT_TRUE(agrees(actual.at("scores").get_memory(), exact.at("scores")));
  const double error = error_over_deviation(actual.at("boxes").get_memory().to_reals(), exact.at("boxes").to_reals());
  EXPECT_GT(error, 1e-3);
  EXPECT_NEAR(table.error.value(), error, 1e-5);
}

TEST(calibrate, samples_may_differ_in_shape_and_a_bad_one_is_named) {
  test_case test;
  test.primitives.add(input_layout("x", data_types::f32, {"rows", 2}));
  test.add(gemm("layer", "x", test.constant(shape{2, 2})));
  std::vector<named_memories> samples{{{"x", f32_values(shape{1, 2}, {0, 0})}},
                                      {{"x", f32_values(shape{2, 2}, {1, 5, -2, 0})}},
                                      {{"x", f32_values(shape{1, 2}, {1, NAN})}}};
  const auto run = [&](std::size_t count) {
    return calibrate(test_engine(), test.primitives, {count, [&](std::size_t i) { return samples[i]; }},
                     {.method = calibration_method::min_max, .error_budget = {}});
  };
  EXPECT_EQ(run(1).layers.at(0).reason, "the samples gave its input no range");
  const calibrated_layer layer = run(2).layers.at(0);
  EXPECT_EQ(std::pair(layer.least, layer.greatest), std::pair(-2.F, 5.F));
  EXPECT_THAT(refusal_of([&] { run(3); }), HasSubstr("sample 2: it makes the input of \"layer\" NaN"));
  samples[1].clear();
  EXPECT_THAT(refusal_of([&] { run(2); }), HasSubstr("sample 1: it lacks the input \"x\""));
  EXPECT_THAT(refusal_of([&] { run(0); }), HasSubstr("at least one sample"));
}

class calibration_files : public ::testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  const fs::path folder = fs::path(::testing::TempDir()) / ("étalonnage " + std::to_string(getpid()));
};

TEST_F(calibration_files, a_table_comes_back_as_saved_and_a_damaged_one_is_refused) {
  const calibration_table table{
      calibration_method::percentile,
      7,
      0.25,
      0.125,
      {{"z \"é\"", "[1] 00", -0.1F, 3e-20F, true, 0.5}, {"a", "[2] 11", 0, 1, false, INFINITY, "why"}}};
  const fs::path file = folder / "table.json";
  table.save(file);
  const calibration_table read = calibration_table::load(file);
  EXPECT_EQ(std::tie(read.method, read.samples, read.error_budget, read.error),
            std::tie(table.method, table.samples, table.error_budget, table.error));
  ASSERT_EQ(read.layers.size(), 2U);
  const auto fields = [](const calibrated_layer& layer) {
    return std::tie(layer.name, layer.weights, layer.least, layer.greatest, layer.is_int8, layer.reason);
  };
  for (const int i : {0, 1}) EXPECT_EQ(fields(read.layers[i]), fields(table.layers[i]));

  std::string text;
  std::getline(std::ifstream(file), text, '\0');
  const auto refusal_with = [&](const std::string& before, const std::string& after) {
    std::ofstream(file) << std::string(text).replace(text.find(before), before.size(), after);
    return refusal_of([&] { calibration_table::load(file); });
  };
  EXPECT_EQ(refusal_with("{", "\xef\xbb\xbf{\r\n"), "");
  EXPECT_THAT(refusal_with("\"version\": 1", "\"version\": 2"), AllOf(HasSubstr("table.json"), HasSubstr("version 2")));
  EXPECT_THAT(refusal_with("\"f32\"", "\"int4\""), HasSubstr("precision of \"a\""));
  EXPECT_THAT(refusal_with("\"least\": 0,", ""), HasSubstr("\"a\" is damaged"));
  EXPECT_THAT(refusal_with("topofuse", "other"), HasSubstr("not a topofuse calibration table"));
  EXPECT_THAT(refusal_with("}", ""), HasSubstr("not a whole"));
}

TEST_F(calibration_files, several_inputs_are_paired_by_sample_in_either_arrangement) {
  const topology model(input_layout("ids", data_types::f32, {1}), input_layout("mask", data_types::f32, {1}));
  const auto write = [&](const fs::path& name, double value) {
    save_npy(folder / name, f32_values(shape{1}, {value}));
  };
  write("a/ids.npy", 1);
  write("a/mask.npy", 2);
  write("ids/b.npy", 3);
  write("mask/b.npy", 4);
  write(".hidden/ids.npy", 5);
  const calibration_samples samples = calibration_samples::in_folder(folder, model);
  ASSERT_EQ(samples.count, 2U);
  EXPECT_EQ(samples.load(0).at("mask").to_reals()[0], 2);
  EXPECT_EQ(samples.load(1).at("ids").to_reals()[0], 3);

  const auto refusal = [&] { return refusal_of([&] { calibration_samples::in_folder(folder, model); }); };
  write("c/ids.npy", 6);
  EXPECT_THAT(refusal(), HasSubstr("the sample c has no file for \"mask\""));
  write("c/masks.npy", 7);
  EXPECT_THAT(refusal(), HasSubstr("c/masks.npy is neither named after an input"));
}

}  // namespace
}  // namespace topofuse::testing
