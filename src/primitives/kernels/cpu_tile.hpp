#pragma once

#include "primitives/kernels/contraction.hpp"

namespace topofuse {

/// The multiply-add step of cpu/tile.cl, which is all that tells one precision from another.
struct multiply_step {
  std::string_view macro = "FLOATS";
  int group = 1;                            ///< neighbours along the depth in one lane
  data_types left_type = data_types::f32;   ///< of each such neighbour
  data_types panel_type = data_types::f32;  ///< of a lane in a panel
  int spare_registers = 0;
  bool in_pairs = false;  ///< cpu/paired_tile.cl takes its place

  /// Lanes of 64 bits, so a vector has half as many columns.
  bool has_wide_lanes() const { return size_of(panel_type) == 8; }

  /// The fastest that the device has for a product, or nothing if no step takes its types.
  static std::optional<multiply_step> best_for(const device_info& device, const contraction& whole);
};

/// The register tile of cpu/tile.cl.
struct cpu_tile {
  int64_t rows;
  int64_t vectors;
  int lanes;
  multiply_step step;
  /// The last tile overlaps the one before, so that it is whole and evenly spaced rows need one pointer.
  bool moves_back = false;

  /// The rows to choose a tile for: many where they vary, so that each length takes the same one.
  static int64_t rows_to_rank(const kernel_job& job, int64_t rows) {
    return job.sizes_vary && rows > 1 ? 1 << 20 : rows;
  }

  /// Whether a tile may be stored during the next. With 16 registers, the sums cannot spare those that it takes.
  static bool may_store_late(const device_info& device) { return device.vector_registers >= 32; }

  /// Rows that lie anywhere each hold a pointer in a general register, of which x86-64 has 16.
  static constexpr int64_t most_scattered_rows = 10;

  /// The tiles that fit a device's registers, for a product of these sizes, the fastest first.
  static std::vector<cpu_tile> ranked(const device_info& device, int64_t rows, int64_t columns,
                                      const multiply_step& step = {}, int64_t most_rows = most_scattered_rows);

  int64_t width() const { return vectors * lanes; }
  /// Whether a paired product's last panel is half empty. It then takes half the time, in twins.
  bool ends_in_twins(int64_t columns) const {
    return step.in_pairs && vectors == 2 && ceil_div(columns, lanes) % 2 == 1;
  }
  /// The size of one step of a panel.
  int64_t step_bytes() const { return width() * static_cast<int64_t>(size_of(step.panel_type)); }
  /// The cycles that one step along the depth takes for a whole product, padded to whole tiles.
  double cycles(int64_t product_rows, int64_t product_columns) const;
  std::string name() const;
  void define(kernel_builder& kernel) const;
  /// How far the prefetch moves for each four steps (three in pairs), when `passes` passes over a panel fetch the next
  /// between them.
  int64_t prefetch_step(int64_t passes) const { return ceil_div((step.in_pairs ? 3 : 4) * step_bytes(), passes); }
};

/// The right operand as panels [batch, panel, step, width], in the order in which the tile reads them.
/// No step straddles two runs of `run` values along the depth.
placed_tensor packed_panels(step_list& steps, const contraction& whole, const cpu_tile& tile, int64_t run);

/// What a kernel asks of a CPU, for the cost model.
struct cpu_work {
  double cycles;        ///< of arithmetic, on one core
  int64_t items;        ///< equal parts that the cores share out
  double shared_bytes;  ///< read from the shared cache
  double memory_bytes;  ///< read from memory, as weights are in a whole network
};

/// The time that the work takes on all cores, in cycles.
double elapsed_cycles(const device_info& device, const cpu_work& work);

/// Whether the type is computed as f32.
bool is_computed_as_f32(data_types type);

}  // namespace topofuse
