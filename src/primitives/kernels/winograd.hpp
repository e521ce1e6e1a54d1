#pragma once

#include <array>

#include "codegen/candidate.hpp"
#include "primitives/window_geometry.hpp"

// What every family's Winograd convolution shares. It cuts the output into patches, and turns each patch's input and
// the filter into spectra, in which the convolution is one product of matrices for each position.
namespace topofuse {

/// F(outputs, taps) along one axis.
struct winograd_axis {
  int64_t outputs;
  int64_t taps;

  int64_t span() const { return outputs + taps - 1; }
};

struct winograd_form {
  winograd_axis y;
  winograd_axis x;

  /// The forms that suit a filter and keep the error of a sum over `channels` well below 1e-5.
  static std::vector<winograd_form> all_for(const window_geometry& plane, int64_t channels);

  int64_t positions() const { return y.span() * x.span(); }
  int64_t patches(const window_geometry& plane) const {
    return ceil_div(plane.output[0], y.outputs) * ceil_div(plane.output[1], x.outputs);
  }
  std::string name() const;

  /// Defines OUTPUTS_, TAPS_ and SPAN_ for Y and X, and for each the transforms FILTER_TO_SPECTRUM_,
  /// INPUT_TO_SPECTRUM_ and SPECTRUM_TO_OUTPUT_(to, from) between arrays of `results`, and the table SPECTRUM_TO_TAPS_.
  void define(kernel_builder& kernel) const;
  /// Also defines the sizes that winograd.cl reads. `has_tap` is as in `phase_split`.
  void define_patches(kernel_builder& kernel, const window_geometry& plane, std::string_view has_tap = "1") const;
};

/// Why Winograd cannot serve a convolution, or nothing.
std::string winograd_refusal(const kernel_job& job, const window_geometry& geometry);

/// Fills `spectra` [position, channel, feature], in any strides, from the weights [feature, channel, y, x].
/// The features may be split in two axes and padded: lanes past the last repeat it.
void add_filter_spectra(step_list& steps, const placed_tensor& weights, const winograd_form& form,
                        const placed_tensor& spectra, int lanes);

}  // namespace topofuse
