#include "support/harness.hpp"

namespace topofuse::testing {
namespace {

primitive_id add_padded(test_case& test, const primitive_id& input, const shape& weights) {
  return test.add(
      convolution::with("", input, {test.constant(weights)},
                        {.bias = {test.constant(shape{weights[0]})}, .window = {.mode = padding_mode::same_upper}}));
}

TEST(winograd, serves_each_filter_size_on_ragged_images) {
  test_case test;
  for (const auto& [y, x] : {std::pair{3, 3}, {5, 5}, {1, 7}, {7, 1}, {2, 4}}) {
    add_padded(test, test.input(shape{2, 19, 13, 22}, data_types::f32, format::byxf), shape{21, 19, y, x});
  }
  for (const launch_info& launch : test.check_with({.kernels = kernel_family::cpu, .algorithm = "winograd"}))
    EXPECT_EQ(launch.algorithm, "winograd");
}

TEST(winograd, is_the_default_where_it_pays_and_stays_accurate_over_many_channels) {
  test_case test;
  add_padded(test, test.input(shape{1, 256, 24, 24}, data_types::f32, format::byxf), shape{64, 256, 3, 3});
  add_padded(test, test.input(shape{1, 1024, 12, 12}, data_types::f32, format::byxf), shape{64, 1024, 3, 3});
  for (const launch_info& launch : test.check_with({.kernels = kernel_family::cpu}))
    EXPECT_EQ(launch.algorithm, "winograd");
}

TEST(winograd, serves_groups_of_whole_vectors) {
  test_case test;
  const primitive_id image = test.input(shape{2, 48, 9, 11}, data_types::f32, format::byxf);
  for (const int64_t features : {48, 288})
    test.add(convolution::with("", image, {test.constant(shape{features, 16, 3, 3})},
                               {.window = {.pad = {1}}, .groups = 3}));
  for (const launch_info& launch : test.check_with({.kernels = kernel_family::cpu, .algorithm = "winograd"}))
    EXPECT_EQ(launch.algorithm, "winograd");
}

TEST(winograd, says_why_it_cannot_serve) {
  test_case test;
  test.add(convolution::with("conv", test.input(shape{1, 20, 8, 8}), {test.constant(shape{4, 20, 3, 3})},
                             {.window = {.stride = {2}}}));
  for (const build_options& forcing :
       {build_options{.algorithm = "winograd"}, build_options{.algorithms = {{"conv", "winograd"}}}}) {
    test.options = forcing;
    EXPECT_EQ(
        test.refusal(),
        R"(conv (convolution): "winograd" cannot serve it: it takes no dilation, and a stride only over few channels on a CPU)");
  }
  test.options = {.algorithm = "winogard"};
  EXPECT_THAT(test.refusal(), ::testing::HasSubstr(R"(the nearest name is "winograd")"));
}

TEST(winograd, takes_a_stride_over_few_channels) {
  test_case test;
  test.add(convolution::with("", test.input(shape{2, 3, 23, 30}), {test.constant(shape{20, 3, 7, 7})},
                             {.window = {.stride = {2}, .pad = {3}}}));
  test.add(convolution::with("", test.input(shape{1, 2, 31, 17}, data_types::f32, format::byxf),
                             {test.constant(shape{5, 2, 11, 4})},
                             {.window = {.stride = {4, 3}, .pad = {-1, 2}, .pad_after = {5, 0}}}));
  const std::vector<launch_info> launches = test.check_with({.kernels = kernel_family::cpu, .algorithm = "winograd"});
  EXPECT_EQ(std::ranges::count(launches, "cpu/split_phases", &launch_info::kernel), 2);
}

}  // namespace
}  // namespace topofuse::testing
