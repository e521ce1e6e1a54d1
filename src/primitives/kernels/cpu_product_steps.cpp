#include "primitives/kernels/cpu_product_steps.hpp"

#include <algorithm>

#include "codegen/copies.hpp"
#include "codegen/value_code.hpp"
#include "core/errors.hpp"
#include "core/opencl_types.hpp"
#include "primitives/kernels/cpu_blocking.hpp"
#include "primitives/kernels/cpu_pairs.hpp"

namespace topofuse {
namespace {

// Whether the multiply-add can take its lanes from where the left operand lies. A run's last lane may reach past it.
bool reads_left_in_place(step_list& steps, const contraction& whole, const multiply_step& step) {
  if (whole.left_load || whole.left.type != step.left_type) return false;
  if (step.group == 1) return true;
  const strided runs = depth_view(whole);
  return runs.rank() > 0 && runs.strides.back() == 1 &&
         (runs.sizes.back() % step.group == 0 || steps.make_room_after(whole.left, step.group - 1));
}

// The left operand with the axes [batch..., rows..., taps..., run].
strided in_runs(const contraction& whole, const blocking& cut, const strided& view) {
  const int outer_axes = whole.batch_axes + whole.row_axes;
  const strided outer = view.permuted(counting(0, outer_axes));
  const strided runs = view.permuted(counting(outer_axes, view.rank())).reshaped(cut.depth_sizes).value();
  return strided{joined(outer.sizes, runs.sizes), joined(outer.strides, runs.strides), view.offset};
}

// (batch, row, tap)
indexing tap_indexing(const contraction& whole, const blocking& cut) {
  const int outer_axes = whole.batch_axes + whole.row_axes;
  indexing axes = whole.left_indexing();
  axes.indices[2] = counting(outer_axes, outer_axes + std::ssize(cut.depth_sizes) - 1);
  return axes;
}

void define_sum(kernel_builder& kernel, const contraction& whole, const cpu_tile& tile, const blocking& cut) {
  tile.define(kernel);
  kernel.constant("IN_PAIRS", tile.step.in_pairs);
  kernel.constant("MOVES_BACK", tile.moves_back);
  kernel.size("TAPS", cut.taps);
  kernel.size("RUN", cut.depth_sizes.back());
  kernel.size("CHUNKS", cut.chunks());
  kernel.size("CHUNK_TAPS", cut.chunk_taps);
  kernel.argument("ROWS", whole.rows());
}

// What cpu/stage.cl needs. A paired product has `scales`.
void define_staging(kernel_builder& kernel, const contraction& whole, const cpu_tile& tile, const blocking& cut,
                    const std::optional<placed_tensor>& scales) {
  indexing axes = tap_indexing(whole, cut);
  axes.indices.push_back({whole.batch_axes + whole.row_axes + std::ssize(cut.depth_sizes) - 1});
  const data_types type = tile.step.left_type;
  // Some vectors of slack, in an odd number of cache lines that does not change with each small change of size.
  kernel.constant("STAGED_LANES", round_up(cut.chunk_steps(), 64) + 48);
  kernel.constant("staged_t", stored_type(type));
  kernel.constant("STAGE(value, pointer)",
                  store_code(type, tile.lanes, fmt::format("convert_{}(value)", computed_type(type, tile.lanes)),
                             "pointer", false, "private"));
  kernel.constant("SCALED(values, at)", scales ? "values * LOAD_VECTOR(float, 16, scales + (at))" : "values");
  if (scales) kernel.binds("scales", *scales);
  const loaded_value left = whole.left_load.value_or(loaded_value::of(whole.left)).with_axes([&](const strided& view) {
    return in_runs(whole, cut, view);
  });
  kernel.evaluates("load_left", left, axes);
}

// Adds a step that balances all the rows once.
placed_tensor balanced_left(step_list& steps, const contraction& whole, const cpu_tile& tile, const blocking& cut,
                            const placed_tensor& scales) {
  const int64_t tiles = ceil_div(whole.rows(), tile.rows);
  const int64_t length = whole.batches() * cut.chunks() * tiles * balanced_length(tile, cut.chunk_steps());
  placed_tensor balanced = steps.scratch(data_types::f32, strided::row_major({length}));
  const int64_t tiles_per_item = ceil_div(tiles, int64_t{16} * steps.device().compute_units);
  kernel_builder kernel(steps, "cpu/balance_left", tile.lanes);
  define_sum(kernel, whole, tile, cut);
  define_staging(kernel, whole, tile, cut, scales);
  include_balancing(kernel, "global");
  kernel.argument("TILES_PER_ITEM", tiles_per_item);
  kernel.binds("balanced", balanced, true);
  kernel.launch(whole.batches() * ceil_div(tiles, tiles_per_item));
  return balanced;
}

void define_plain_operands(kernel_builder& kernel, step_list& steps, const contraction& whole, const cpu_tile& tile,
                           const blocking& cut) {
  kernel.binds("panels", packed_panels(steps, whole, tile, cut.depth_sizes.back()));
  if (cut.stages_left) return define_staging(kernel, whole, tile, cut, {});
  const strided runs = in_runs(whole, cut, whole.left.view);
  const int64_t line = line_length(whole);
  kernel.constant("KEEPS_TO_LINES", tile.moves_back && line < whole.rows() && line % tile.rows == 0);
  kernel.size("LEFT_STEP", runs.strides.back());
  kernel.reads("left", whole.left.viewed(runs), tap_indexing(whole, cut));
}

void define_paired_operands(kernel_builder& kernel, step_list& steps, const contraction& whole, const cpu_tile& tile,
                            const blocking& cut) {
  const placed_tensor scales = depth_scales(steps, whole);
  kernel.binds("panels", paired_panels(steps, whole, tile, scales, cut.chunk_steps()));
  define_paired_tiles(kernel, tile, whole.columns(), cut.stages_left ? "private" : "global");
  if (!cut.stages_left) return kernel.binds("balanced", balanced_left(steps, whole, tile, cut, scales));
  define_staging(kernel, whole, tile, cut, scales);
  include_balancing(kernel, "private");
}

// Each block of panels would balance the rows again. A step of its own does it once, if they stay in the cache.
bool shares_balanced_rows(const device_info& device, const contraction& whole, const cpu_tile& tile) {
  return blocking(device, whole, tile, true).panel_blocks() > 1 &&
         whole.batches() * whole.rows() * whole.depth() * 4 <= device.shared_cache_bytes / 4;
}

// A tile prefetches the panels that come next or, if there are none and it is paired, the next rows.
int64_t prefetch_step(const cpu_tile& tile, const blocking& cut) {
  if (cut.panel_blocks() * cut.chunks() > 1) return tile.prefetch_step(cut.tiles_per_item);
  return tile.step.in_pairs && cut.stages_left ? ceil_div(3 * 4 * tile.rows, cut.panels) : 0;
}

// Scaled weights must be packed in each execution, which pays only if they are far fewer than the rows' values.
contraction as_computed(step_list& steps, const contraction& given, const cpu_tile& tile) {
  contraction ordered = given.in_reading_order();
  if (tile.step.in_pairs || given.rows() < 16 * given.columns()) return ordered;
  contraction moved = ordered.with_scale_on_right();
  if (!moved.right_load || !ordered.right.is_constant) return moved;
  // A copy in the order of the panels spares each packing a transposition.
  placed_tensor& weights = moved.right_load->operands[0];
  weights = staged(steps, weights, weights.type, counting(0, weights.view.rank()));
  return moved;
}

}  // namespace

void add_tiled_product(step_list& steps, const contraction& given, const cpu_tile& tile) {
  const contraction whole = as_computed(steps, given, tile);
  const bool is_ready = tile.step.in_pairs ? shares_balanced_rows(steps.device(), whole, tile)
                                           : reads_left_in_place(steps, whole, tile.step);
  const blocking cut(steps.device(), whole, tile, !is_ready);
  const int64_t row_blocks = ceil_div(cut.tiles_per_group, cut.tiles_per_item);

  kernel_builder kernel(steps, "cpu/product", tile.lanes);
  define_sum(kernel, whole, tile, cut);
  kernel.constant("MAY_STORE_LATE", cpu_tile::may_store_late(steps.device()));
  kernel.constant("STAGES_LEFT", cut.stages_left);
  (tile.step.in_pairs ? define_paired_operands : define_plain_operands)(kernel, steps, whole, tile, cut);
  // Parked sums never pass the budget by more than a row of tiles, so other lengths share the kernel.
  const int64_t budget_tiles = steps.device().core_cache_bytes / 4 / (tile.rows * tile.width() * 4);
  kernel.constant("PARKED_TILES",
                  cut.chunks() > 1 ? std::max(2 * budget_tiles, cut.tiles_per_item * cut.panels_per_item) : 1);
  kernel.size("COLUMNS", whole.columns());
  kernel.size("PANELS", cut.panels);
  kernel.argument("ROWS_PER_ITEM", cut.tiles_per_item * tile.rows);
  kernel.argument("PANELS_PER_ITEM", cut.panels_per_item);
  kernel.argument("ROW_BLOCKS", row_blocks);
  kernel.argument("ROWS_PER_GROUP", cut.tiles_per_group * tile.rows);
  kernel.argument("ROW_GROUPS", cut.row_groups);
  kernel.argument("INNER_BATCHES", cut.interleaves_batches ? whole.batches() : 1);
  kernel.argument("PANEL_BLOCKS", cut.panel_blocks());
  kernel.size("PREFETCHES", prefetch_step(tile, cut) > 0);
  kernel.argument("PREFETCH_STEP", prefetch_step(tile, cut));
  kernel.stores(whole.target, whole.target_indexing());
  kernel.prepares_stores(whole.target, whole.target_indexing());
  kernel.launch(whole.batches() * cut.row_groups * cut.panel_blocks() * row_blocks, 1,
                tile.name() + (tile.step.in_pairs ? " in pairs" : ""));
}

}  // namespace topofuse
