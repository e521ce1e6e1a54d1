#include <algorithm>
#include <random>

#include "core/cpu_fast_paths.hpp"
#include "primitives/kernels/gpu_multiply.hpp"
#include "runtime/engine_state.hpp"
#include "topofuse/topofuse.hpp"

namespace topofuse {
namespace {

// Whole numbers, so that every order of summing gives exactly the same result.
memory whole_numbers(data_types type, const shape& sizes, std::mt19937& random) {
  const auto [least, greatest] = is_float(type) ? std::pair(-3.0, 3.0) : value_range(type);
  std::uniform_int_distribution<int64_t> any(static_cast<int64_t>(least), static_cast<int64_t>(greatest));
  integers values(sizes.count());
  for (int64_t& value : values) value = any(random);
  return memory::of_integers(type, sizes, values);
}

using operand_types = std::vector<std::pair<data_types, data_types>>;

// Whether a family's product of each pair of types, with only this fast path, gives the interpreter's exact result.
bool products_agree(device target, std::string_view fast_path, kernel_family family, const operand_types& pairs) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same trial each time
  topology products;
  std::map<primitive_id, memory> inputs;
  for (const auto& [left, right] : pairs) {
    // More than one step deep, and ragged against every tile.
    const primitive_id name = std::to_string(inputs.size());
    for (const auto& [id, type, sizes] :
         {std::tuple(name + "a", left, shape{37, 80}), std::tuple(name + "b", right, shape{44, 80})}) {
      products.add(input_layout(id, inputs.emplace(id, whole_numbers(type, sizes, random)).first->second.get_layout()));
    }
    products.add(gemm(name, name + "a", name + "b", {.transpose_b = true}));
  }

  target.info.fast_paths = {std::string(fast_path)};
  // Wider vectors would pass by another step.
  if (fast_path == cpu_fast_path::avx_vnni) target.info.vector_width = std::min(target.info.vector_width, 8);
  const engine trusting(std::make_shared<engine::state>(target));
  trusting.get_state().tried = target;
  try {
    network trial(trusting, products, {.kernels = family, .algorithm = "tiled"});
    for (const auto& [id, values] : inputs) trial.set_input_data(id, values);
    const std::map<primitive_id, network_output> results = trial.execute();
    const std::map<primitive_id, memory> expected = interpret(products, inputs);
    return std::ranges::all_of(expected, [&](const auto& entry) {
      return results.at(entry.first).get_memory().to_reals() == entry.second.to_reals();
    });
  } catch (const error&) {
    return false;
  }
}

}  // namespace

bool passes_trial(const device& target, std::string_view gpu_fast_path) {
  operand_types pairs;
  for (const gpu_multiply& step : gpu_multiply::all()) {
    if (step.fast_path == gpu_fast_path) pairs.emplace_back(step.left, step.right);
  }
  return products_agree(target, gpu_fast_path, kernel_family::gpu, pairs);
}

device_info with_tried_dot_products(const device& target) {
  // A trial builds a network, which asks again: it finds its own path passed, while other threads wait for the verdict.
  static std::recursive_mutex trying;
  static std::map<std::string, bool> verdicts;
  const std::lock_guard lock(trying);
  device_info info = target.info;
  std::erase_if(info.fast_paths, [&](const std::string& path) {
    const bool is_bf16 = path == cpu_fast_path::avx512_bf16;
    if (!is_bf16 && path != cpu_fast_path::avx512_vnni && path != cpu_fast_path::avx_vnni) return false;
    const auto [verdict, is_new] = verdicts.emplace(target.info.platform + target.info.name + path, true);
    if (is_new) {
      verdict->second = products_agree(
          target, path, kernel_family::cpu,
          {is_bf16 ? std::pair(data_types::bf16, data_types::bf16) : std::pair(data_types::u8, data_types::i8)});
    }
    return !verdict->second;
  });
  return info;
}

const device& engine::state::with_gpu_fast_paths() {
  const std::lock_guard lock(trying);
  if (tried) return *tried;
  device enabled = target;
  for (const gpu_fast_path& path : gpu_fast_paths()) {
    if (target.reports(path.extension) && passes_trial(target, path.name))
      enabled.info.fast_paths.emplace_back(path.name);
  }
  return tried.emplace(std::move(enabled));
}

}  // namespace topofuse
