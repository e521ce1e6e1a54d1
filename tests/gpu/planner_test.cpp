#include <regex>

#include "gpu/described_gpus.hpp"
#include "opencl/kernel_library.hpp"

namespace topofuse::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

topology network_layers(data_types type, int64_t batch) {
  large_layers layers(type);
  layers.convolve(shape{batch, 3, 224, 224}, 64, 7, 2);
  layers.convolve(shape{batch, 64, 224, 224}, 64, 3);
  layers.convolve(shape{batch, 96, 112, 112}, 96, 3, 2, 96);
  layers.convolve(shape{batch, 144, 56, 56}, 24, 1);
  layers.convolve(shape{batch, 512, 7, 7}, 512, 3);
  layers.multiply(batch, 1000, 2048);
  layers.multiply(batch * 197, 3072, 768);
  if (is_float(type)) {
    const primitive_id heads = layers.input(shape{batch, 12, 197, 64});
    layers.test.add(attention("", heads, heads, heads));
    layers.test.add(normalisation("", layers.input(shape{batch, 197, 768}), {2}));
    layers.test.add(permute("", heads, {0, 1, 3, 2}));
  }
  return layers.test.primitives;
}

// What the driver says that the kernel declares. A kernel's name, less its parts and fast path, decides it.
int64_t local_bytes_of(const step& launch) {
  static std::map<std::string, int64_t> known;
  const std::string& source = std::get<kernel_launch>(launch.work).source;
  if (!launch.info.kernel.starts_with("gpu/")) return source.contains("local ") ? INT64_MAX : 0;
  static const std::regex details(" (in|with|teams) .*");
  const auto [entry, is_new] = known.try_emplace(std::regex_replace(launch.info.kernel, details, ""));
  if (!is_new) return entry->second;

  // The declarations stay, and the costly body goes.
  step declared = launch;
  auto& kernel = std::get<kernel_launch>(declared.work);
  kernel.source.insert(source.rfind("KERNEL {"),
                       "#undef MULTIPLY\n#define MULTIPLY(s, a, b, g, t) s[0][0] += a(g, t).x + b(g, t).x\n");
  program_text text;
  const std::string name = "run_" + std::to_string(text.add(declared, baked_sizes(kernel.sizes.size(), 1)));
  const device& target = test_engine().get_state().target;
  return entry->second = static_cast<int64_t>(cl::Kernel(build_program(target, text.source()), name.c_str())
                                                  .getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(target.opencl->device));
}

TEST(planner, keeps_within_the_limits_of_each_kind_of_gpu) {
  int64_t most_local_bytes = 0;
  for (const device_info& gpu : {nvidia_gpu, amd_gpu, intel_gpu, mali_gpu, described_gpu("tiny", 1, 64, 16, 256)}) {
    for (const data_types type : {data_types::f32, data_types::f16, data_types::u8}) {
      for (const int64_t batch : {1, 16}) {
        const plan planned = plan_for(network_layers(type, batch), gpu);
        for (const int64_t bytes : planned.arena_bytes) EXPECT_LE(bytes, gpu.max_allocation_bytes);
        for (const step& launch : planned.steps) {
          SCOPED_TRACE(gpu.name + ": " + launch.info.kernel);
          const auto& kernel = std::get<kernel_launch>(launch.work);
          EXPECT_LE(kernel.work_group_size, gpu.max_work_group_size);
          EXPECT_EQ(kernel.work_items % kernel.work_group_size, 0);
          EXPECT_LE(local_bytes_of(launch), gpu.local_memory_bytes);
          EXPECT_TRUE(launch.info.operations == 0 || launch.info.kernel.starts_with("gpu/"));
          most_local_bytes = std::max(most_local_bytes, local_bytes_of(launch));
        }
      }
    }
  }
  EXPECT_GT(most_local_bytes, mali_gpu.local_memory_bytes) << "no limit was put to the test";
}

TEST(planner, a_forced_algorithm_brings_no_cpu_kernel_to_a_gpu) {
  for (const step& launch : plan_for(network_layers(data_types::f32, 1), nvidia_gpu, {.algorithm = "winograd"}).steps)
    EXPECT_THAT(launch.info.kernel, ::testing::Not(StartsWith("cpu/")));
}

std::vector<std::string> product_kernels(const device_info& gpu, data_types type, int64_t rows, int64_t columns,
                                         int64_t depth) {
  large_layers layers(type);
  layers.multiply(rows, columns, depth);
  std::vector<launch_info> launches;
  for (const step& launch : plan_for(layers.test.primitives, gpu).steps) launches.push_back(launch.info);
  return kernels_of(launches);
}

TEST(planner, large_products_get_large_tiles_and_small_ones_are_split) {
  EXPECT_THAT(product_kernels(nvidia_gpu, data_types::f32, 4096, 4096, 1024),
              ElementsAre(::testing::MatchesRegex("gpu/product 128x(64|128)")));
  EXPECT_THAT(product_kernels(nvidia_gpu, data_types::f32, 49, 512, 4608),
              ElementsAre(HasSubstr(" parts"), "generic/reduce"));
  EXPECT_THAT(product_kernels(described_gpu("no groups", 4, 16, 16, 256), data_types::f32, 64, 64, 64),
              ElementsAre(StartsWith("generic/product")));
}

TEST(planner, uses_only_the_fast_paths_that_the_device_has) {
  const auto kernel = [](const device_info& gpu, data_types type) {
    return product_kernels(gpu, type, 512, 64, 64)[0];
  };
  EXPECT_THAT(kernel(nvidia_gpu, data_types::f16), HasSubstr("with tensor cores"));
  EXPECT_THAT(kernel(nvidia_gpu, data_types::u8), HasSubstr("with tensor cores"));
  EXPECT_THAT(kernel(amd_gpu, data_types::f16), HasSubstr("with cl_khr_fp16"));
  EXPECT_THAT(kernel(intel_gpu, data_types::i8), HasSubstr("with cl_khr_integer_dot_product"));
  EXPECT_THAT(kernel(nvidia_gpu, data_types::f32), ::testing::Not(HasSubstr("with")));
  EXPECT_THAT(kernel(amd_gpu, data_types::u8), ::testing::Not(HasSubstr("with")));
}

}  // namespace
}  // namespace topofuse::testing
