#include "primitives/kernels/cpu_product.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "core/errors.hpp"
#include "core/pointwise_table.hpp"
#include "primitives/kernels/cpu_blocking.hpp"
#include "primitives/kernels/cpu_pairs.hpp"
#include "primitives/kernels/cpu_product_steps.hpp"

namespace topofuse {
namespace {

// The longest run that a private array takes, when nothing divides it.
constexpr int64_t longest_staged_run = 16384;

// The cycles that a product spends beside its multiply-adds, in steps along the depth.
double overhead_steps(const contraction& outline, const multiply_step& step) {
  if (!step.in_pairs) return step.has_wide_lanes() ? 6 : 4;
  // Each row is staged and balanced once for some hundreds of columns.
  const auto depth = static_cast<double>(outline.depth());
  return 20 + (14 * depth + 600) / static_cast<double>(std::min<int64_t>(outline.columns(), 512));
}

double product_cycles(const device_info& device, const contraction& outline, int64_t rows, const cpu_tile& tile) {
  const multiply_step& step = tile.step;
  const int64_t tiles = outline.batches() * ceil_div(rows, tile.rows) * ceil_div(outline.columns(), tile.width());
  const double steps = static_cast<double>(ceil_div(outline.depth(), step.group)) + overhead_steps(outline, step);
  const double cycles = static_cast<double>(outline.batches()) * tile.cycles(rows, outline.columns()) * steps;
  const double weight_bytes = static_cast<double>(outline.right.view.count() * size_of(step.panel_type)) / step.group;
  // Where the panels take several items, the cores wait for each other's balanced rows.
  const bool fits_one_item = weight_bytes <= static_cast<double>(panel_budget(device)) && splits_by_rows(outline, rows);
  const double waiting = step.in_pairs && !fits_one_item ? 12'000 : 0;
  return elapsed_cycles(device, {cycles, tiles, 0, weight_bytes}) + waiting;
}

// Whether the columns are one vector, or a few of which the last is half empty, and the left operand is read in twos.
bool suits_twins(const kernel_job& job, const contraction& outline) {
  const int64_t width = job.device.vector_width;
  const int64_t columns = outline.columns();
  const strided runs = depth_view(outline.in_reading_order());
  const bool is_narrow = columns <= width || (columns < 8 * width && (columns - 1) % width < width / 2);
  const bool has_even_runs = runs.rank() > 0 && runs.strides.back() == 1 && runs.sizes.back() % 2 == 0;
  const bool keeps_columns = job.weights || !job.sizes_vary;
  return is_narrow && has_even_runs && keeps_columns && width >= 8 && outline.rows() > 1 &&
         outline.left.type == data_types::f32;
}

bool is_light(const term& next) {
  const std::array light{&function_of(eltwise_mode::sum), &function_of(eltwise_mode::max),
                         &function_of(eltwise_mode::min), &function_of(activation_func::relu),
                         &function_of(activation_func::clamp)};
  return next.is != term::role::call || std::ranges::contains(light, next.function);
}

std::vector<cpu_tile> ranked_tiles(const kernel_job& job, const contraction& outline, multiply_step step) {
  const int64_t rows = cpu_tile::rows_to_rank(job, outline.rows());
  if (step.in_pairs || rows == 1) return cpu_tile::ranked(job.device, rows, outline.columns(), step);
  int64_t most_rows = cpu_tile::most_scattered_rows;
  // To run amid the next tile's sums, a heavy epilogue needs registers of its own, and a turn for each row.
  const bool is_heavy = !std::ranges::all_of(outline.target.epilogue.terms, is_light);
  if (is_heavy && step.group <= 2 && cpu_tile::may_store_late(job.device)) {
    step.spare_registers = job.device.vector_registers / (outline.depth() <= 16 ? 4 : 5);
    if (outline.depth() <= 32) most_rows = 8;
  }
  // A short sum notices the search for each row's pixel, which a tile that divides the image's lines is spared.
  // So that is the tallest tile, though few registers or a better fit may still make it shorter.
  const int64_t line = line_length(outline);
  if (!job.sizes_vary && line < rows && outline.depth() <= 64 * step.group) {
    for (const int64_t height : {10, 9, 8, 7}) {
      if (height <= most_rows && line % height == 0)
        return cpu_tile::ranked(job.device, rows, outline.columns(), step, height);
    }
  }
  return cpu_tile::ranked(job.device, rows, outline.columns(), step, most_rows);
}

std::string depth_refusal(const contraction& outline, int64_t longest_run) {
  if (depth_runs(outline.in_reading_order(), longest_run).back() <= longest_run) return {};
  return fmt::format("a depth of {} has no divisor that fits its private memory", outline.depth());
}

}  // namespace

candidates cpu_products(const kernel_job& job, const contraction& outline, const contraction_source& source) {
  const std::optional<multiply_step> plain = multiply_step::best_for(job.device, outline);
  if (!plain) return {candidate::refused("tiled", "it takes only f32, f16, bf16 and 8-bit integers")};
  const bool must_stage = outline.left_load || outline.left.type != data_types::f32;
  if (const std::string why = must_stage ? depth_refusal(outline, longest_staged_run) : ""; !why.empty())
    return {candidate::refused("tiled", why)};

  const int64_t rows = cpu_tile::rows_to_rank(job, outline.rows());
  const cpu_tile first = ranked_tiles(job, outline, *plain).front();
  const double scale =
      product_cycles(job.device, outline, outline.rows(), first) / product_cycles(job.device, outline, rows, first);
  candidates found;
  const auto offer = [&](const char* algorithm, const multiply_step& step) {
    double cost = 0;
    const std::vector<cpu_tile> tiles = ranked_tiles(job, outline, step);
    for (cpu_tile tile : std::span(tiles).first(3)) {
      tile.moves_back = !step.in_pairs && !job.sizes_vary && rows >= tile.rows;
      cost = std::max(cost, scale * product_cycles(job.device, outline, rows, tile));
      found.push_back({.algorithm = algorithm,
                       .family = kernel_family::cpu,
                       .emit = [=](step_list& steps) { add_tiled_product(steps, source(steps), tile); },
                       .variant = tile.name(),
                       .cost = cost,
                       .applies_load = outline.left_load.has_value()});
    }
  };
  offer("tiled", *plain);
  if (suits_twins(job, outline)) offer("tiled", {"FLOAT_TWINS", 2, data_types::f32, data_types::i64});
  std::string why = pairing_refusal(job, outline, *plain);
  if (why.empty()) why = depth_refusal(outline, most_paired_depth);
  if (why.empty()) {
    offer("paired", {.spare_registers = 2, .in_pairs = true});
  } else {
    found.push_back(candidate::refused("paired", why));
  }
  return found;
}

}  // namespace topofuse
