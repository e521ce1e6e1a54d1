// The tests named small_* also run under Oclgrind, which is a thousand times slower.
#include "gpu/described_gpus.hpp"

namespace topofuse::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;

std::vector<std::string> check_on_gpu(const test_case& test, const std::string& algorithm = "") {
  return kernels_of(test.check_with({.algorithm = algorithm}, engine_as(portable_gpu)));
}

primitive_id add_layer(test_case& test, const shape& image, const shape& weights, convolution_options options,
                       data_types type = data_types::f32, format order = format::byxf) {
  options.bias = {test.constant(shape{weights[0]}, is_float(type) ? type : data_types::i32)};
  if (!is_float(type)) options.output_type = data_types::i32;
  const primitive_id sum = test.add(convolution::with(
      "", test.input(image, type, order), {test.constant(weights, is_float(type) ? type : data_types::i8)}, options));
  return test.add(reorder("", sum, order, is_float(type) ? type : data_types::i32));
}

TEST(small_convolutions, read_no_padding_in_any_order_or_type) {
  test_case test;
  add_layer(test, shape{2, 4, 4, 3}, shape{8, 4, 3, 3}, {.window = {.pad = {1}}, .relu_slope = 0});
  add_layer(test, shape{1, 3, 7, 6}, shape{5, 3, 3, 3}, {.window = {.stride = {2}, .pad = {2, -1}}}, data_types::f16,
            format::bfyx);
  add_layer(test, shape{1, 24, 3, 4}, shape{8, 12, 2, 3}, {.window = {.pad = {1}}, .groups = 2}, data_types::u8);
  EXPECT_THAT(check_on_gpu(test, "tiled"), Contains(StartsWith("gpu/product")).Times(3));
}

TEST(small_convolutions, depthwise_and_winograd) {
  test_case test;
  add_layer(test, shape{1, 8, 5, 7}, shape{8, 1, 3, 3}, {.window = {.stride = {2}, .pad = {1}}, .groups = 8},
            data_types::i8);
  add_layer(test, shape{1, 8, 3, 5}, shape{8, 8, 3, 1}, {.window = {.pad = {1, 0}}});
  EXPECT_THAT(check_on_gpu(test, "winograd"), IsSupersetOf({"gpu/depthwise", "gpu/output_spectra"}));
}

TEST(small_lines, teams_share_lines_along_and_across_memory) {
  test_case test;
  test.add(softmax("", test.input(shape{3, 37}), 1));
  test.add(normalisation("", test.input(shape{2, 35, 5}), {1}));
  test.add(reduce("", test.input(shape{3, 70}, data_types::i16), reduce_mode::max, {1}));
  EXPECT_THAT(check_on_gpu(test), ::testing::Each(HasSubstr("teams of")));
}

TEST(small_copies, transpose_through_local_memory) {
  test_case test;
  test.add(reorder("", test.input(shape{2, 9, 5, 7}), format::byxf, data_types::f16));
  EXPECT_THAT(check_on_gpu(test), ::testing::ElementsAre("gpu/transpose"));
}

TEST(kernels, long_sums_are_split_and_depthwise_strips_are_ragged) {
  test_case test;
  add_layer(test, shape{1, 256, 3, 4}, shape{20, 256, 3, 3}, {.window = {.pad = {1}}, .relu_slope = 0},
            data_types::bf16);
  add_layer(test, shape{1, 33, 45, 61}, shape{33, 1, 3, 3}, {.window = {.pad = {1}}, .groups = 33});
  EXPECT_THAT(check_on_gpu(test, "tiled"), Contains(HasSubstr(" parts")));
}

// With any driver that has them, and on a real GPU, this is the test of the fast paths.
TEST(kernels, narrow_types_on_the_device_as_it_is) {
  const device_info& info = test_engine().get_state().with_gpu_fast_paths().info;
  if (!is_full_run() && info.fast_paths == test_engine().get_info().fast_paths && !info.is_gpu)
    GTEST_SKIP() << "the device has no fast path for the GPU family";
  test_case test;
  for (const data_types type : {data_types::f16, data_types::bf16, data_types::u8, data_types::i8}) {
    add_layer(test, shape{2, 48, 11, 9}, shape{72, 48, 3, 3}, {.window = {.pad = {1}}}, type);
    add_layer(test, shape{1, 3, 17, 19}, shape{17, 3, 5, 5}, {.window = {.stride = {2}, .pad = {2}}}, type,
              format::bfyx);
  }
  std::cout << ::testing::PrintToString(
                   kernels_of(test.check_with({.kernels = kernel_family::gpu, .algorithm = "tiled"})))
            << '\n';
}

// CTest also runs this with the missing functions defined wrongly, so that the kernels build and the numbers decide.
TEST(fast_paths, one_that_the_device_lacks_fails_its_trial) {
  const device& target = test_engine().get_state().target;
  if (target.reports("cl_khr_integer_dot_product")) GTEST_SKIP() << "this device has it";
  EXPECT_FALSE(passes_trial(target, "cl_khr_integer_dot_product"));
}

TEST(fast_paths, each_that_the_device_reports_passes_its_trial) {
  const device& target = test_engine().get_state().target;
  const std::vector<std::string>& enabled = test_engine().get_state().with_gpu_fast_paths().info.fast_paths;
  for (const char* name : {"cl_khr_fp16", "cl_khr_integer_dot_product"})
    EXPECT_EQ(std::ranges::count(enabled, name) == 1, target.reports(name)) << name;
}

}  // namespace
}  // namespace topofuse::testing
