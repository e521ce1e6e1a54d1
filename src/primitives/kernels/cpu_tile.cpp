#include "primitives/kernels/cpu_tile.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/value_code.hpp"
#include "core/cpu_fast_paths.hpp"
#include "core/errors.hpp"
#include "core/opencl_types.hpp"

namespace topofuse {

std::optional<multiply_step> multiply_step::best_for(const device_info& device, const contraction& whole) {
  const data_types left = whole.left.type;
  if (left == data_types::u8 && whole.right.type == data_types::i8) {
    if (device.has(cpu_fast_path::avx512_vnni)) return {{"AVX512_BYTE_QUADS", 4, left, data_types::i32}};
    if (device.has(cpu_fast_path::avx_vnni) && device.vector_width <= 8)
      return {{"AVX_BYTE_QUADS", 4, left, data_types::i32}};
  }
  if (left == data_types::u8 || left == data_types::i8)
    return {{"SHORT_PAIRS", 2, data_types::i16, data_types::i32, 1}};
  if (left == data_types::bf16 && device.has(cpu_fast_path::avx512_bf16))
    return {{"AVX512_BF16_PAIRS", 2, left, data_types::i32}};
  if (!is_computed_as_f32(left)) return std::nullopt;
  // Widening a panel as it is read takes arithmetic units, which are idle only while a few rows wait for memory.
  constexpr int64_t few_rows = 16;
  return multiply_step{.panel_type = whole.rows() <= few_rows ? left : data_types::f32};
}

std::vector<cpu_tile> cpu_tile::ranked(const device_info& device, int64_t rows, int64_t columns,
                                       const multiply_step& step, int64_t most_rows) {
  const bool has_half_lanes = step.has_wide_lanes() || (!step.in_pairs && columns <= device.vector_width / 2);
  const int lanes = has_half_lanes ? std::max(device.vector_width / 2, 4) : device.vector_width;

  std::vector<cpu_tile> tiles;
  for (int64_t vectors = 1; vectors <= 8; ++vectors) {
    // Beside the sums, the registers hold one step of the panel and one broadcast value.
    const int64_t operands = (vectors + 1) * (step.in_pairs ? 2 : 1);
    const int64_t fitting = std::min((device.vector_registers - operands - step.spare_registers) / vectors, most_rows);
    const int64_t tile_rows = rows == 1 ? 1 : std::max<int64_t>(fitting, 1);
    tiles.push_back({ceil_div(rows, ceil_div(rows, tile_rows)), vectors, lanes, step});
    if (tile_rows > 2 && rows > tile_rows && tiles.back().rows == tile_rows)
      tiles.push_back({tile_rows - 1, vectors, lanes, step});
  }
  std::ranges::stable_sort(tiles, {}, [&](const cpu_tile& tile) { return tile.cycles(rows, columns); });
  return tiles;
}

double cpu_tile::cycles(int64_t product_rows, int64_t product_columns) const {
  // Two multiply-adds issue each cycle, which make nearly three products in pairs. A sum is ready again after four.
  const auto multiplies = static_cast<double>(rows * vectors);
  // Broadcasts issue at about 1.2 a cycle, and a panel comes from the core's second cache at 32 bytes a cycle.
  const double streaming =
      std::max(static_cast<double>(rows) / (step.in_pairs ? 1.6 : 1.2), static_cast<double>(step_bytes()) / 32);
  const double one_tile = std::max({multiplies / (step.in_pairs ? 2.55 : 2), streaming, 4.5}) +
                          0.02 * static_cast<double>(rows) + 0.1 * static_cast<double>(vectors);
  // Each shape of a paired tile is compiled once, so the usual one has a head start.
  const double favour = step.in_pairs && rows == 10 && vectors == 2 ? 0.96 : 1;
  const double panels =
      static_cast<double>(ceil_div(product_columns, width())) - (ends_in_twins(product_columns) ? 0.45 : 0);
  return favour * one_tile * static_cast<double>(ceil_div(product_rows, rows)) * panels;
}

std::string cpu_tile::name() const {
  return fmt::format("{}x{}{}", rows, width(), step.has_wide_lanes() ? " in twins" : "");
}

void cpu_tile::define(kernel_builder& kernel) const {
  const std::string lanes_type = computed_type(step.panel_type, lanes);
  kernel.constant("TILE_ROWS", rows);
  kernel.constant("TILE_VECTORS", vectors);
  kernel.constant("MULTIPLY_ADD", step.macro);
  kernel.constant("GROUP", step.group);
  kernel.constant("lane_t", computed_type(step.panel_type));
  kernel.constant("lanes_t", lanes_type);
  kernel.constant("sums_t", step.has_wide_lanes() ? computed_type(data_types::f32, 2 * lanes) : "results");
  kernel.constant("TOTALS_OF(sums)", step.has_wide_lanes() ? "TWINS_JOINED(sums, sums_t, LANES)" : "sums");
  kernel.constant("LOAD_PANEL(pointer)", size_of(step.panel_type) >= 4
                                             ? fmt::format("(*(global const {}*)(pointer))", lanes_type)
                                             : load_code(step.panel_type, lanes, "pointer"));
}

placed_tensor packed_panels(step_list& steps, const contraction& whole, const cpu_tile& tile, int64_t run) {
  const int64_t panels = ceil_div(whole.columns(), tile.width());
  const int64_t panel_steps = whole.depth() / run * ceil_div(run, tile.step.group);
  const strided view = strided::row_major({whole.batches() * panels * panel_steps * tile.width()});
  placed_tensor packed = steps.scratch(tile.step.panel_type, view, whole.right.is_constant);
  kernel_builder kernel(steps, "cpu/pack", tile.lanes);
  kernel.constant("GROUP", tile.step.group);
  kernel.constant("BITS_OF(values)",
                  is_float(whole.right.type)
                      ? fmt::format("(as_{}(values) >> (32 - VALUE_BITS))", computed_type(data_types::i32, tile.lanes))
                      : "values");
  kernel.size("PACKED_WIDTH", tile.width());
  kernel.argument("PANELS", panels);
  kernel.argument("WIDTH", whole.columns());
  kernel.argument("RUN", run);
  kernel.evaluates("load_right", whole.right_load.value_or(loaded_value::of(whole.right)), whole.right_indexing());
  kernel.stores(store_target::plain(packed), indexing::by_axis(1));
  kernel.spread(whole.batches() * panels, panel_steps, 1, tile.width());
  return packed;
}

double elapsed_cycles(const device_info& device, const cpu_work& work) {
  // Bytes for each cycle: what one core gets from the shared cache and from memory, and what memory gives in all.
  constexpr double shared_rate = 40;
  constexpr double core_memory_rate = 6.5;
  constexpr double memory_rate = 20;
  const double share =
      static_cast<double>(ceil_div(work.items, device.compute_units)) / static_cast<double>(work.items);
  const double computing = (work.cycles + work.shared_bytes / shared_rate) * share;
  const double streaming = work.memory_bytes * std::max(share / core_memory_rate, 1 / memory_rate);
  // Prefetching overlaps the two, but never fully.
  return std::sqrt(std::hypot(computing * computing, streaming * streaming));
}

bool is_computed_as_f32(data_types type) { return is_float(type) && type != data_types::f64; }

}  // namespace topofuse
