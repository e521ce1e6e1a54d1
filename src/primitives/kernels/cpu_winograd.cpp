#include "primitives/kernels/cpu_winograd.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "primitives/kernels/convolution_inputs.hpp"
#include "primitives/kernels/cpu_sliding.hpp"
#include "primitives/kernels/cpu_tile.hpp"
#include "primitives/kernels/winograd.hpp"

namespace topofuse {
namespace {

// Private arrays live on a worker thread's stack, which may be as small as 2 MB.
constexpr int64_t most_private_bytes = 1 << 20;

struct winograd_plan {
  winograd_form form;
  cpu_tile tile;
  int64_t patches;
  int64_t groups;
  int64_t channels;  ///< of one group
  int64_t features;
  bool has_own_spectra;
  int64_t block;  ///< patches in a work-item, a multiple of the tile's rows

  int64_t blocks() const { return ceil_div(patches, block); }
  int64_t panels() const { return ceil_div(features, tile.width()); }
  int64_t panels_per_item() const { return has_own_spectra ? panels() / groups : 1; }
  int64_t items() const { return blocks() * ceil_div(panels(), panels_per_item()); }
  // Steps of an odd number of cache lines spread the rows of a tile, and the positions of a patch, over the cache's
  // sets.
  int64_t patch_step() const { return (ceil_div(channels, 16) | 1) * 16; }
  int64_t position_step() const {
    return (((has_own_spectra ? block : round_up(patches, tile.rows)) * patch_step() / 16) | 1) * 16;
  }
  int64_t block_bytes() const { return form.positions() * block * (patch_step() + tile.width()) * 4; }
  int64_t private_bytes() const {
    return has_own_spectra ? block_bytes() : form.positions() * block * tile.width() * 4;
  }

  double cycles(const device_info& device) const {
    const auto real = [](int64_t value) { return static_cast<double>(value); };
    // A core that has a short last block still waits for the others.
    const int64_t waited = blocks() > 1 && has_own_spectra ? blocks() * block : patches;
    const double values = real(form.positions() * waited);
    const double products = tile.cycles(waited, features) * real(form.positions() * (channels + 4));
    const double transforms =
        2.6 * values * real(groups * ceil_div(channels, tile.lanes) + ceil_div(features, tile.lanes));
    const double filter_bytes = real(form.positions() * channels * panels() * tile.width() * 4);
    // What does not stay in a core's own cache comes from the shared one.
    const double spectra_bytes = values * real(channels) * 4;
    const bool spectra_spill = block_bytes() > device.core_cache_bytes * 3 / 4;
    const double shared_bytes = (filter_bytes > real(device.core_cache_bytes) / 2 ? filter_bytes * real(blocks()) : 0) +
                                (has_own_spectra ? 0 : 8 * spectra_bytes) +
                                (spectra_spill ? spectra_bytes * real(panels()) : 0);
    // With their own spectra, all cores wait for the same filters at once, and each block does if they are large.
    const bool filters_spill = filter_bytes > real(device.shared_cache_bytes) / 2;
    const int64_t fetches = !has_own_spectra ? 1
                            : filters_spill  ? blocks()
                                             : std::min<int64_t>(blocks(), device.compute_units);
    // Spectra that are megabytes larger than the weights must also earn the memory that they take.
    const double growth = filter_bytes * (1 - real(form.y.taps * form.x.taps) / real(form.positions()));
    const double rent = 0.025 * std::max(growth - (3 << 20), 0.0);
    return elapsed_cycles(device, {products + transforms, items(), shared_bytes, filter_bytes * real(fetches)}) + rent;
  }

  std::string name() const {
    return fmt::format("{} {} by {}{}", form.name(), tile.name(), block, has_own_spectra ? "" : " shared");
  }
};

// `outline` with the fastest tile, and the block that costs least if any fits.
std::optional<winograd_plan> best_blocking(const device_info& device, winograd_plan outline) {
  // A tile's rows are evenly spaced, so they need no pointer each.
  constexpr int64_t most_rows = 14;
  const int64_t rows = ceil_div(outline.patches, outline.has_own_spectra ? device.compute_units : 1);
  const int64_t columns = outline.features / outline.groups;
  const std::vector<cpu_tile> tiles = cpu_tile::ranked(device, rows, columns, {}, most_rows);
  outline.tile = *std::ranges::find_if(
      tiles, [&](const cpu_tile& any) { return outline.groups == 1 || columns % any.width() == 0; });
  const int64_t budget = outline.has_own_spectra ? 2 * device.core_cache_bytes : device.core_cache_bytes / 2;
  std::optional<winograd_plan> best;
  for (int64_t count = 1; count <= std::min<int64_t>(ceil_div(outline.patches, outline.tile.rows), 16); ++count) {
    outline.block = count * outline.tile.rows;
    const bool fits = outline.private_bytes() <= std::min(most_private_bytes, budget) &&
                      outline.form.positions() * outline.position_step() * 4 <= device.max_allocation_bytes / 2;
    if (fits && (!best || outline.cycles(device) < best->cycles(device))) best = outline;
  }
  return best;
}

void add_winograd(step_list& steps, const kernel_job& job, const window_geometry& plane, const winograd_plan& chosen,
                  std::string_view has_tap = "1") {
  const cpu_tile& tile = chosen.tile;
  const int64_t positions = chosen.form.positions();
  const indexing image_axes{{{0}, {2}, {3}, {1}}};
  const auto as_plane = [](const strided& view) { return with_spatial_rank(view, 2); };
  const loaded_value input = with_adjacent_features(steps, job.first_input()).with_axes(as_plane);

  const strided packed = strided::dense({positions, chosen.channels, chosen.panels(), tile.width()}, {2, 0, 1, 3});
  const placed_tensor filters = steps.scratch(data_types::f32, packed, job.inputs[1].is_constant);
  add_filter_spectra(steps, job.inputs[1], chosen.form, filters, tile.lanes);

  kernel_builder kernel(steps, "cpu/winograd", tile.lanes);
  kernel.evaluates("load_input", input, image_axes);
  if (chosen.has_own_spectra) {
    kernel.constant("POSITION_STEP", chosen.position_step());
  } else {
    // The last tile reads rows past the last patch, and drops what they give.
    placed_tensor spectra = steps.scratch(data_types::f32, strided::row_major({positions, chosen.position_step()}));
    spectra.view = {{positions, chosen.patches, chosen.channels}, {chosen.position_step(), chosen.patch_step(), 1}};
    kernel_builder transform(steps, "generic/input_spectra", tile.lanes);
    chosen.form.define_patches(transform, plane);
    transform.evaluates("load_input", input, image_axes);
    transform.stores(store_target::plain(spectra), indexing::by_axis(3));
    transform.spread(chosen.patches, chosen.channels, tile.lanes, positions);
    kernel.binds("all_spectra", spectra);
    kernel.size("POSITION_STEP", chosen.position_step());
  }
  chosen.form.define_patches(kernel, plane, has_tap);
  tile.define(kernel);
  kernel.constant("OWN_SPECTRA", chosen.has_own_spectra);
  kernel.constant("BLOCK", chosen.block);
  kernel.constant("GROUPS", chosen.groups);
  kernel.constant("DEPTH", chosen.channels);
  kernel.constant("PATCH_STEP", chosen.patch_step());
  kernel.constant("PREFETCH_STEP", tile.prefetch_step(chosen.block / tile.rows));
  kernel.size("FEATURES", chosen.features);
  kernel.size("PANELS", chosen.panels());
  kernel.argument("PANELS_PER_ITEM", chosen.panels_per_item());
  kernel.argument("PATCHES", chosen.patches);
  kernel.argument("BLOCKS", chosen.blocks());
  // Neighbouring items, which one core runs in turn, share the larger operand.
  const bool shares_spectra = chosen.patches > chosen.features;
  kernel.argument("BLOCK_ITEMS", shares_spectra ? chosen.items() / chosen.blocks() : 1);
  kernel.argument("PANEL_ITEMS", shares_spectra ? 1 : chosen.blocks());
  kernel.constant("ROWS_PREFETCH_STEP", ceil_div(16 * tile.rows * chosen.patch_step(), chosen.channels));
  kernel.binds("filters", filters);
  const store_target target = job.target.with_axes(as_plane);
  kernel.stores(target, image_axes);
  kernel.prepares_stores(target, image_axes);
  kernel.launch(chosen.items(), 1, chosen.name());
}

}  // namespace

candidates cpu_winograd(const kernel_job& job, const window_geometry& geometry, int64_t groups) {
  std::optional<phase_split> phases = phase_split::of(job, geometry, groups);
  if (std::string why = winograd_refusal(job, phases ? phases->geometry() : geometry); !why.empty())
    return {candidate::refused("winograd", why)};
  const window_geometry plane = phases ? phases->geometry() : geometry.extended(2);
  const int64_t channels = phases ? phases->channels() : job.inputs[1].view.sizes[1];
  // Rearranging the input takes a cycle or two for each value.
  const double splitting =
      phases ? 1.5 * static_cast<double>(job.inputs[0].view.count()) / job.device.compute_units : 0;
  const int64_t features = job.inputs[1].view.sizes[0];
  if (groups > 1 && (channels % job.device.vector_width != 0 || features / groups % job.device.vector_width != 0))
    return {candidate::refused("winograd", "it takes only groups of whole vectors")};
  candidates found;
  for (const winograd_form& form : winograd_form::all_for(plane, channels)) {
    const int64_t patches = job.inputs[0].view.sizes[0] * form.patches(plane);
    for (const bool has_own_spectra : {true, false}) {
      if (groups > 1 && !has_own_spectra) continue;
      const std::optional<winograd_plan> best =
          best_blocking(job.device, {form, {}, patches, groups, channels, features, has_own_spectra, 0});
      if (!best) continue;
      // Spectra of weights that are inputs are made anew in each execution.
      const double preparing =
          job.inputs[1].is_constant
              ? 0
              : 4 * static_cast<double>(form.positions() * channels * features) / job.device.compute_units;
      found.push_back({.algorithm = "winograd",
                       .family = kernel_family::cpu,
                       .emit =
                           [=, &job](step_list& steps) {
                             if (!phases) return add_winograd(steps, job, plane, *best);
                             add_winograd(steps, phases->applied(steps, job), plane, *best, phases->has_tap_code());
                           },
                       .variant = best->name(),
                       .cost = best->cycles(job.device) + preparing + splitting,
                       .applies_load = !phases});
    }
  }
  if (found.empty()) return {candidate::refused("winograd", "its spectra would be too large")};
  std::ranges::stable_sort(found, {}, &candidate::cost);
  found.resize(std::min<std::size_t>(found.size(), 6));
  return found;
}

}  // namespace topofuse
