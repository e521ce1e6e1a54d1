#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "core/errors.hpp"
#include "onnx/reader.hpp"

namespace topofuse::onnx_import {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw bytes are used as they are");

layout layout_of(const onnx::TensorProto& tensor) {
  const optional_data_type type = element_type(tensor.data_type());
  if (!type) reject("the type {} is not supported", element_type_name(tensor.data_type()));
  return {*type, checked_shape({tensor.dims().begin(), tensor.dims().end()})};
}

void require_size(const layout& expected, std::uint64_t needed, std::uint64_t found, std::string_view unit) {
  if (needed == found) return;
  reject("the shape {} of {} needs {} {}, but there are {}", to_string(expected.get_shape()),
         to_string(expected.data_type), needed, unit, found);
}

std::uint64_t number_in(const onnx::StringStringEntryProto& entry) {
  std::uint64_t number = 0;
  const char* end = entry.value().data() + entry.value().size();
  const std::from_chars_result parsed = std::from_chars(entry.value().data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    reject("the {} \"{}\" in a side file is not a byte count", entry.key(), entry.value());
  }
  return number;
}

std::string_view bytes_beside(const onnx::TensorProto& tensor, side_files& beside) {
  const layout expected = layout_of(tensor);
  std::string location;
  std::uint64_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = number_in(entry);
    if (entry.key() == "length") require_size(expected, expected.bytes_count(), number_in(entry), "bytes");
  }
  return expected.count() > 0 ? beside.read(location, offset, expected.bytes_count()) : "";
}

memory copy_of(const layout& expected, std::string_view bytes) {
  memory values = memory::allocate(expected);
  bytes.copy(reinterpret_cast<char*>(values.pointer<std::byte>().data()), bytes.size());
  return values;
}

memory from_raw_bytes(const layout& expected, std::string&& raw) {
  require_size(expected, expected.bytes_count(), raw.size(), "bytes");
  const auto owner = std::make_shared<std::string>(std::move(raw));
  return memory::attach(expected, {owner, reinterpret_cast<std::byte*>(owner->data())});
}

template <class Stored>
memory from_list(const layout& expected, const auto& list) {
  require_size(expected, expected.count(), list.size(), "values");
  memory result = memory::allocate(expected);
  auto* values = reinterpret_cast<Stored*>(result.pointer<std::byte>().data());
  std::ranges::transform(list, values, [](auto value) { return static_cast<Stored>(value); });
  return result;
}

/// Each type has its list. All narrow ones share `int32_data`, where 16-bit floats are bit patterns.
memory from_lists(const layout& expected, const onnx::TensorProto& tensor) {
  switch (expected.data_type) {
    case data_types::f32: return from_list<float>(expected, tensor.float_data());
    case data_types::f64: return from_list<double>(expected, tensor.double_data());
    case data_types::i64: return from_list<std::int64_t>(expected, tensor.int64_data());
    case data_types::u64: return from_list<std::uint64_t>(expected, tensor.uint64_data());
    case data_types::u32: return from_list<std::uint32_t>(expected, tensor.uint64_data());
    case data_types::i32: return from_list<std::int32_t>(expected, tensor.int32_data());
    case data_types::boolean: return from_list<bool>(expected, tensor.int32_data());
    case data_types::i8:
    case data_types::u8: return from_list<std::uint8_t>(expected, tensor.int32_data());
    default: return from_list<std::uint16_t>(expected, tensor.int32_data());
  }
}

[[noreturn]] void blame(const onnx::TensorProto& tensor, const model_error& cause) {
  reject("tensor \"{}\": {}", tensor.name(), cause.what());
}

}  // namespace

shape checked_shape(const integers& sizes) {
  if (sizes.size() > max_rank) {
    reject("rank {} is past the limit of {}", sizes.size(), max_rank);
  }
  constexpr std::int64_t most_values = std::int64_t{1} << 40;
  std::int64_t count = 1;
  for (const std::int64_t size : sizes) {
    if (size < 0) reject("the shape [{}] has a negative size", fmt::join(sizes, ","));
    if (size > most_values / count) {
      reject("the shape [{}] is past the limit of 2^40 values", fmt::join(sizes, ","));
    }
    count *= std::max<std::int64_t>(size, 1);
  }
  return shape(sizes);
}

void embed_values(onnx::TensorProto& tensor, side_files& beside) try {
  if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
  tensor.mutable_raw_data()->assign(bytes_beside(tensor, beside));
  tensor.clear_data_location();
  tensor.clear_external_data();
} catch (const model_error& cause) {
  blame(tensor, cause);
}

memory take_values(onnx::TensorProto& tensor, side_files& beside) try {
  const layout expected = layout_of(tensor);
  // A copy, because a mapping would change or vanish under a running network when the model is exported again.
  memory values = tensor.data_location() == onnx::TensorProto::EXTERNAL
                      ? copy_of(expected, bytes_beside(tensor, beside))
                  : tensor.raw_data().empty() ? from_lists(expected, tensor)
                                              : from_raw_bytes(expected, std::move(*tensor.mutable_raw_data()));
  if (expected.data_type == data_types::boolean) {
    for (std::byte& flag : values.pointer<std::byte>()) flag = std::byte{flag != std::byte{0}};
  }
  return values;
} catch (const model_error& cause) {
  blame(tensor, cause);
}

}  // namespace topofuse::onnx_import
