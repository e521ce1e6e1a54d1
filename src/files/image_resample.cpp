// Models are trained on what Pillow's resizing gives, so this keeps its conventions: the filter widens when an image
// shrinks and is renormalised at the edges, weights have 22 fractional bits, and each of the two passes rounds.
#include <algorithm>
#include <cmath>

#include "files/image.hpp"

namespace topofuse {
namespace {

constexpr int fraction_bits = 22;

double filter_weight(interpolation filter, double distance) {
  const double x = std::abs(distance);
  if (filter == interpolation::bilinear) return std::max(0.0, 1 - x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// The weights of consecutive source values in one result.
struct taps {
  std::int64_t first;
  integers weights;
};

std::vector<taps> taps_along(std::int64_t source_size, const resampling& axis, interpolation filter) {
  const double scale = static_cast<double>(source_size) / static_cast<double>(axis.resized);
  const double stretch = std::max(scale, 1.0);
  const double reach = (filter == interpolation::bilinear ? 1 : 2) * stretch;
  std::vector<taps> all;
  for (std::int64_t index = axis.start; index < axis.start + axis.size; ++index) {
    const double centre = (static_cast<double>(index) + 0.5) * scale;
    const std::int64_t first = std::max<std::int64_t>(std::llround(centre - reach), 0);
    const std::int64_t end = std::min<std::int64_t>(std::llround(centre + reach), source_size);
    std::vector<double> weights;
    for (std::int64_t at = first; at < end; ++at) {
      weights.push_back(filter_weight(filter, (static_cast<double>(at) + 0.5 - centre) / stretch));
    }
    const double total = std::ranges::fold_left(weights, 0.0, std::plus());
    taps& added = all.emplace_back(taps{first, {}});
    for (const double weight : weights) added.weights.push_back(std::llround(weight / total * (1 << fraction_bits)));
  }
  return all;
}

/// Filters each row and makes it a column, so that a second call does the other axis.
image filter_and_transpose(const image& source, const std::vector<taps>& columns) {
  image result{std::ssize(columns), source.height, source.channels};
  result.pixels.resize(result.height * result.width * result.channels);
  for (std::int64_t y = 0; y < source.height; ++y) {
    for (std::int64_t x = 0; x < result.height; ++x) {
      for (std::int64_t channel = 0; channel < source.channels; ++channel) {
        std::int64_t sum = 1 << (fraction_bits - 1);
        std::int64_t at = y * source.width + columns[x].first;
        for (const std::int64_t weight : columns[x].weights) {
          sum += weight * source.pixels[at++ * source.channels + channel];
        }
        result.pixels[(x * result.width + y) * source.channels + channel] =
            std::clamp<std::int64_t>(sum >> fraction_bits, 0, 255);
      }
    }
  }
  return result;
}

}  // namespace

image resample(const image& source, const resampling& rows, const resampling& columns, interpolation filter) {
  const image narrowed = filter_and_transpose(source, taps_along(source.width, columns, filter));
  return filter_and_transpose(narrowed, taps_along(source.height, rows, filter));
}

}  // namespace topofuse
