#include "primitives/kernels/gpu_tile.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/errors.hpp"

namespace topofuse {
namespace {

// Each side is a multiple of a quarter of the work-group, so that all work-items fetch alike.
constexpr auto shapes = std::to_array<gpu_tile>({
    {2, 4, 8, 8},  // 128x128
    {2, 2, 8, 8},  // 128x64
    {2, 2, 4, 8},  // 64x64
    {4, 1, 4, 8},  // 128x32
    {2, 2, 4, 4},  // 64x32
    {2, 2, 2, 4},  // 32x32
    {1, 2, 2, 8},  // 16x64
    {2, 1, 2, 4},  // 32x16
});

// A longer run of f32 additions would lose more than a few bits.
constexpr int64_t longest_part = 16384;

// OpenCL does not tell how many registers a work-item may have. The GPUs with little local memory are the mobile ones,
// which have 64.
int64_t most_sums(const device_info& device, const gpu_multiply& multiply) {
  if (device.local_memory_bytes < (48 << 10)) return 16;
  return multiply.word_cycles > 2 ? 32 : 64;  // the slow steps also hold their words unpacked
}

// The model is a compute unit that issues for four warps at a time, and moves 128 bytes of local memory and 32 of
// cache in a cycle. Its figures come from vendors' descriptions, not from timing.
double estimated_cycles(const device_info& device, const product_sizes& sizes, const gpu_multiply& multiply,
                        const gpu_tile& tile) {
  constexpr double exposed_latency = 300;
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const double groups = real(ceil_div(tile.work_groups(sizes), device.compute_units));
  const double turns = std::max(groups * real(tile.work_group_size()) / 128, 1.0);
  const double sums = real(tile.item_rows * tile.item_columns);
  const double lines = real(tile.rows() + tile.columns());
  const double local_loads =
      real(multiply.is_warp_wide() ? 2 * tile.item_rows + tile.item_columns : 4 * (tile.item_rows + tile.item_columns));
  const double issue = 16 * sums * multiply.word_cycles + local_loads + 80 * lines / real(tile.work_group_size());
  const double step = std::max(turns * std::max(issue, 8 * local_loads), groups * lines * 2) + exposed_latency;
  const double adding_up = tile.parts == 1 ? 0 : gpu_launch_cycles(device, 2 * tile.parts * sizes.sums() * 4);
  return real(tile.steps(sizes, multiply)) * step + turns * 8 * sums + adding_up;
}

}  // namespace

std::vector<gpu_tile> gpu_tile::ranked(const device_info& device, const product_sizes& sizes,
                                       const gpu_multiply& multiply) {
  const int64_t most_parts = std::max<int64_t>(device.max_allocation_bytes / 8 / std::max<int64_t>(sizes.sums(), 1), 1);
  std::vector<gpu_tile> tiles;
  for (gpu_tile tile : shapes) {
    if (tile.work_group_size() > device.max_work_group_size || tile.local_bytes() > device.local_memory_bytes ||
        tile.item_rows * tile.item_columns > most_sums(device, multiply)) {
      continue;
    }
    tile.parts = is_float(multiply.left) ? std::clamp<int64_t>(ceil_div(sizes.depth, longest_part), 1, most_parts) : 1;
    tile.cycles = estimated_cycles(device, sizes, multiply, tile);
    gpu_tile& best = tiles.emplace_back(tile);
    for (tile.parts *= 2; tile.parts <= most_parts && tile.steps(sizes, multiply) > 1; tile.parts *= 2) {
      tile.cycles = estimated_cycles(device, sizes, multiply, tile);
      if (tile.cycles < best.cycles) best = tile;
    }
  }
  std::ranges::stable_sort(tiles, {}, &gpu_tile::cycles);
  return tiles;
}

std::string gpu_tile::name() const {
  return fmt::format("{}x{}{}", rows(), columns(), parts > 1 ? fmt::format(" in {} parts", parts) : "");
}

double gpu_launch_cycles(const device_info& device, int64_t bytes) {
  return 5000 + static_cast<double>(bytes) / 12 / device.compute_units;
}

int64_t gpu_work_group_size(const device_info& device) {
  return static_cast<int64_t>(std::bit_floor<std::uint64_t>(std::min<int64_t>(device.max_work_group_size, 256)));
}

}  // namespace topofuse
