#include "primitives/kernels/gpu_multiply.hpp"

#include <algorithm>
#include <array>

namespace topofuse {
namespace {

constexpr std::string_view nvidia = "cl_nv_device_attribute_query";
constexpr gpu_fast_path tensor_cores{"tensor cores", nvidia};
constexpr gpu_fast_path dp4a{"dp4a", nvidia};
constexpr gpu_fast_path integer_dot{"cl_khr_integer_dot_product", "cl_khr_integer_dot_product"};
constexpr gpu_fast_path halves{"cl_khr_fp16", "cl_khr_fp16"};

}  // namespace

std::span<const gpu_fast_path> gpu_fast_paths() {
  static constexpr std::array paths{tensor_cores, dp4a, integer_dot, halves};
  return paths;
}

std::span<const gpu_multiply> gpu_multiply::all() {
  using enum data_types;
  static constexpr auto steps = std::to_array<gpu_multiply>({
      {f16, f16, tensor_cores.name, 2, 0.3, "FLOAT_MMA", "\"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32\""},
      {bf16, bf16, tensor_cores.name, 2, 0.3, "FLOAT_MMA", "\"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32\""},
      {u8, i8, tensor_cores.name, 4, 0.3, "BYTE_MMA", "\"mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32\""},
      {i8, i8, tensor_cores.name, 4, 0.3, "BYTE_MMA", "\"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32\""},
      {u8, i8, dp4a.name, 4, 2, "ADD_BY_PTX", "\"dp4a.u32.s32\""},
      {i8, i8, dp4a.name, 4, 2, "ADD_BY_PTX", "\"dp4a.s32.s32\""},
      {u8, i8, integer_dot.name, 4, 2, "ADD_BY_FUNCTION", "dot_4x8packed_us_int"},
      {i8, i8, integer_dot.name, 4, 2, "ADD_BY_FUNCTION", "dot_4x8packed_ss_int"},
      {f16, f16, halves.name, 2, 2, "ADD_HALF_PAIRS"},
      {f32, f32, "", 1, 1, "ADD_FLOATS"},
      {f16, f16, "", 1, 1, "ADD_FLOATS"},
      {bf16, bf16, "", 1, 1, "ADD_FLOATS"},
      {u8, i8, "", 4, 5, "ADD_BYTES"},
      {i8, i8, "", 4, 5, "ADD_BYTES"},
      {u8, u8, "", 4, 5, "ADD_BYTES"},
      {i8, u8, "", 4, 5, "ADD_BYTES"},
  });
  return steps;
}

const gpu_multiply* gpu_multiply::best(const device_info& device, data_types left, data_types right) {
  for (const gpu_multiply& step : all()) {
    const bool is_enabled = step.fast_path.empty() || device.has(step.fast_path);
    if (is_enabled && step.left == left && step.right == right) return &step;
  }
  return nullptr;
}

void gpu_multiply::define(kernel_builder& kernel) const {
  const bool widens = word_values * size_of(left) < 4;
  kernel.constant("MULTIPLY", is_warp_wide() ? "MULTIPLY_AS_WARP" : "MULTIPLY_ALONE");
  kernel.constant("ADD", macro);
  kernel.constant("INSTRUCTION", instruction);
  kernel.constant("QUAD_VALUES", quad_values());
  kernel.constant("stored_quad", widens ? "uint2" : "uint4");
  kernel.constant("WIDENED", !widens ? "" : left == data_types::f16 ? "widened_halves" : "widened_bfloats");
}

}  // namespace topofuse
