#pragma once

#include "codegen/candidate.hpp"
#include "primitives/window_geometry.hpp"

// Copies that give a convolution's kernel a simpler input.
namespace topofuse {

/// Exactly what the windows cover, with zeros for the padding. One copy costs far less than testing every tap.
placed_tensor with_halo(step_list& steps, placed_tensor input, const window_geometry& geometry);

/// A strided convolution as one of stride 1, whose channels are [y, x, channel] in each cell of the stride's grid.
/// Zeros fill its filter to whole cells.
class phase_split {
 public:
  /// Nothing unless the job has a stride, constant f32 weights, and so few channels that the zeros are cheap.
  static std::optional<phase_split> of(const kernel_job& job, const window_geometry& geometry, int64_t groups);

  window_geometry geometry() const;
  int64_t channels() const { return channels_ * product(strided_.stride); }
  /// An expression in ky, kx and channel: whether that weight is the original's, and not a filling zero.
  std::string has_tap_code() const;
  /// Adds the step that rearranges the input.
  kernel_job applied(step_list& steps, const kernel_job& job) const;

 private:
  phase_split(window_geometry strided, int64_t channels) : strided_(std::move(strided)), channels_(channels) {}

  host_tensor split_weights(const host_tensor& weights) const;
  placed_tensor split_input(step_list& steps, const placed_tensor& input) const;

  window_geometry strided_;
  int64_t channels_;
};

}  // namespace topofuse
