#include "core/opencl_types.hpp"

#include <array>
#include <utility>

namespace topofuse {

std::string stored_type(data_types type) {
  constexpr std::array names{"float",  "half", "ushort", "double", "char",  "uchar", "short",
                             "ushort", "int",  "uint",   "long",   "ulong", "uchar"};
  return names.at(std::to_underlying(type));
}

std::string computed_type(data_types type, int lanes) {
  const bool is_narrow_float = type == data_types::f16 || type == data_types::bf16;
  return stored_type(is_narrow_float ? data_types::f32 : type) + (lanes > 1 ? std::to_string(lanes) : "");
}

}  // namespace topofuse
