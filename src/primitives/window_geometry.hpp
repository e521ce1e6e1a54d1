#pragma once

#include "codegen/kernel_builder.hpp"
#include "topofuse/primitives/window.hpp"

namespace topofuse {

/// A window applied to known sizes. Each list has a value for each spatial axis. A negative padding crops.
struct window_geometry {
  integers input;
  integers filter;
  integers stride;
  integers dilation;
  integers pad;
  integers pad_after;
  integers output;

  /// `input_sizes` and `filter_sizes` are the spatial ones.
  window_geometry(const window& sliding, integers input_sizes, integers filter_sizes, bool ceil_mode = false);

  int rank() const { return static_cast<int>(input.size()); }
  bool is_unpadded() const { return joined(pad, pad_after) == integers(2 * pad.size()); }
  /// The distance from a filter's first tap to its last, plus one.
  int64_t span(int axis) const { return (filter[axis] - 1) * dilation[axis] + 1; }
  /// How far the last window reaches past the input. Negative if it stops short.
  int64_t overhang(int axis) const { return (output[axis] - 1) * stride[axis] + span(axis) - pad[axis] - input[axis]; }
  /// With leading axes of size 1 up to `wanted_rank`.
  window_geometry extended(int wanted_rank) const;

  struct tap {
    int64_t filter_position;
    int64_t input_position;  ///< -1 in the padding, and -2 past it
  };
  /// The taps of one output position. All positions are row-major.
  std::vector<tap> taps(int64_t output_position) const;

  /// Defines what window.cl reads, for three axes. With `bakes_filter`, only the image's sizes may vary.
  void define(kernel_builder& kernel, bool bakes_filter = false) const;
};

/// One value for each of `rank` spatial axes, from a list as `window` takes them.
integers for_each_axis(const integers& given, int rank, int64_t neutral, std::string_view name);
/// The sizes after batch and feature.
integers spatial_part(const integers& sizes);
/// A view [batch, feature, spatial...] with `rank` spatial axes, by adding leading ones.
strided with_spatial_rank(const strided& view, int rank);
/// [batch, spatial..., feature].
integers channels_last(int rank);

}  // namespace topofuse
