// Times single layers, with the default kernel and with CLBlast, beside the device's measured limits.
// Times are the device's own, with warm caches. `of_limit` is the time at the nearer limit over the time taken,
// so Winograd, which multiplies less than the definition does, passes 1.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <topofuse/topofuse.hpp>

#include "cli/limits.hpp"

namespace topofuse {
namespace {

struct layer {
  std::string name;
  layout input;
  topology primitives;  ///< which read "input"
  bool is_product = true;
};

memory random_values(const layout& stored) {
  static std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same values in each run
  memory values = memory::allocate(stored);
  for (float& value : values.pointer<float>()) value = std::uniform_real_distribution<float>(-1, 1)(random);
  return values;
}

data weights(const shape& sizes) { return {"weights", random_values(layout(data_types::f32, sizes))}; }

layout image(std::int64_t channels, std::int64_t size) {
  return {data_types::f32, channels > 3 ? format::byxf : format::bfyx, {1, channels, size, size}};
}

layer convolution_layer(std::int64_t size, std::int64_t from, std::int64_t to, std::int64_t filter,
                        std::int64_t stride = 1, std::int64_t groups = 1) {
  const convolution_options options{
      .window = {.stride = {stride}, .pad = {filter / 2}}, .groups = groups, .relu_slope = 0};
  return {fmt::format("{0}/{1}x{1}/{2}to{3}/filter{4}/stride{5}", groups > 1 ? "depthwise" : "convolution", size, from,
                      to, filter, stride),
          image(from, size),
          {weights(shape{to, from / groups, filter, filter}), convolution::with("conv", "input", {"weights"}, options),
           reorder("result", "conv", format::byxf, data_types::f32)},
          groups == 1};
}

layer product_layer(std::int64_t rows, std::int64_t from, std::int64_t to) {
  return {fmt::format("fully_connected/{}/{}to{}", rows, from, to),
          layout(data_types::f32, shape{rows, from}),
          {weights(shape{to, from}), fully_connected("result", "input", "weights")}};
}

std::vector<layer> all_layers() {
  const layout tokens(data_types::f32, shape{12, 197, 64});
  return {convolution_layer(224, 3, 64, 7, 2),
          convolution_layer(56, 64, 64, 3),
          convolution_layer(28, 128, 128, 3),
          convolution_layer(14, 256, 256, 3),
          convolution_layer(7, 512, 512, 3),
          convolution_layer(28, 128, 256, 3, 2),
          convolution_layer(56, 64, 256, 1),
          convolution_layer(14, 1024, 256, 1),
          convolution_layer(7, 512, 2048, 1),
          convolution_layer(37, 23, 45, 5),
          convolution_layer(56, 144, 144, 3, 1, 144),
          product_layer(1, 4096, 4096),
          product_layer(197, 768, 3072),
          {"max_pooling/112x112/64",
           image(64, 112),
           {pooling::with("result", "input", pooling_mode::max, {.size = {3}, .window = {.stride = {2}, .pad = {1}}})},
           false},
          {"attention/12x197x64", tokens, {attention("result", "input", "input", "input")}, false},
          {"softmax/12x197x64", tokens, {softmax("result", "input", -1)}, false}};
}

void measure(benchmark::State& state, const engine& device, const cli::device_limits& limits, layer timed,
             const std::string& algorithm) {
  timed.primitives.add(input_layout("input", timed.input));
  network compiled(device, timed.primitives, {.algorithm = algorithm});
  compiled.set_input_data("input", random_values(timed.input));
  const std::vector<launch_info> launches = compiled.profile().launches;
  launch_info whole = *std::ranges::max_element(launches, {}, &launch_info::operations);
  whole.seconds = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    const double seconds = compiled.profile().seconds;
    state.SetIterationTime(seconds);
    whole.seconds += seconds;
  }
  whole.seconds /= static_cast<double>(state.iterations());
  state.counters["GFLOP/s"] = whole.operations / whole.seconds / 1e9;
  state.counters["GB/s"] = whole.bytes / whole.seconds / 1e9;
  state.counters["limit_GFLOP/s"] = limits.operations / 1e9;
  state.counters["limit_GB/s"] = limits.bytes / 1e9;
  state.counters["of_limit"] = limits.share_of(whole);
  state.SetLabel(whole.kernel);
}

}  // namespace
}  // namespace topofuse

int main(int argc, char** argv) try {
  using namespace topofuse;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const engine device;
  const cli::device_limits limits = cli::measure_limits(device);
  benchmark::AddCustomContext("device", device.get_info().name);
  for (const layer& next : all_layers()) {
    for (const std::string algorithm : {"", "clblast"}) {
      if (!algorithm.empty() && !next.is_product) continue;
      const std::string name = algorithm.empty() ? next.name : next.name + "/" + algorithm;
      benchmark::RegisterBenchmark(name.c_str(), measure, device, limits, next, algorithm)
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();  // They hold the engine, which must go before the driver does.
  return 0;
} catch (const std::exception& failure) {
  fmt::print(stderr, "{}\n", failure.what());
  return 1;
}
