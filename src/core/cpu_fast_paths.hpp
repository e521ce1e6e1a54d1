#pragma once

#include <string_view>

// The names in `device_info::fast_paths` of what x86 processors may have.
namespace topofuse::cpu_fast_path {

inline constexpr std::string_view avx512_vnni = "int8 dot products (AVX-512 VNNI)";
inline constexpr std::string_view avx_vnni = "int8 dot products (AVX-VNNI)";
inline constexpr std::string_view avx512_bf16 = "bf16 dot products (AVX-512)";
inline constexpr std::string_view separate_adders = "f32 adders beside the multipliers";

}  // namespace topofuse::cpu_fast_path
