#include "topofuse/data_types.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace topofuse {

std::size_t size_of(data_types type) {
  return with_type(type, [](auto value) { return sizeof value; });
}

bool is_float(data_types type) {
  return with_type(type, [](auto value) { return !std::is_integral_v<decltype(value)>; });
}

std::string_view to_string(data_types type) {
  constexpr std::array names{"f32", "f16", "bf16", "f64", "i8",  "u8",     "i16",
                             "u16", "i32", "u32",  "i64", "u64", "boolean"};
  return names.at(std::to_underlying(type));
}

float16::float16(float value) {
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) {
    bits = 0x7e00;
  } else if (magnitude >= 65520) {
    bits = 0x7c00;
  } else {
    // Subnormals share the lowest exponent's step, and a significand that rounds up carries into the exponent.
    const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
    bits = ((exponent + 14) << 10) + steps;
  }
  if (std::signbit(value)) bits |= 0x8000;
}

float16::operator float() const {
  const std::uint32_t shifted = (bits & 0x7fffU) << 13;
  const bool finite = (bits & 0x7c00) != 0x7c00;
  const float magnitude =
      finite ? std::bit_cast<float>(shifted) * 0x1p112F : std::bit_cast<float>(shifted | 0x7f800000);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

bfloat16::bfloat16(float value) {
  const auto wide = std::bit_cast<std::uint32_t>(value);
  bits = std::isnan(value) ? 0x7fc0 : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
}

bfloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

}  // namespace topofuse
