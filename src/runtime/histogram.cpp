#include "runtime/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace topofuse {
namespace {

// Within a sign, the bins go from 0 outwards, and end with infinity and NaN.
constexpr std::uint32_t negative = 0x8000;
constexpr std::uint32_t infinite = 0x7f80;

float value_in(std::uint32_t bin, std::uint32_t lower_bits) { return std::bit_cast<float>(bin << 16 | lower_bits); }

struct bin {
  double value;
  double count;
};

// Rounding errs evenly within a step, but for values so small that they become 0.
double squared_error(const std::vector<bin>& bins, value_interval kept, int steps) {
  const double step = (static_cast<double>(kept.greatest) - kept.least) / steps;
  double total = 0;
  for (const bin& next : bins) {
    const double clipped = next.value - std::clamp<double>(next.value, kept.least, kept.greatest);
    total += next.count * (clipped * clipped + std::min(next.value * next.value, step * step / 12));
  }
  return total;
}

}  // namespace

void histogram::add(std::span<const float> values) {
  value_interval seen = whole_;
  for (const float value : values) {
    ++counts_[std::bit_cast<std::uint32_t>(value) >> 16];
    seen = {std::min(seen.least, value), std::max(seen.greatest, value)};
  }
  whole_ = seen;
}

bool histogram::is_finite() const {
  for (std::uint32_t i = infinite; i < negative; ++i) {
    if (counts_[i] + counts_[negative + i] > 0) return false;
  }
  return true;
}

value_interval histogram::without_tails(double share) const {
  const double allowed = share * std::ranges::fold_left(counts_, 0.0, std::plus());
  const auto bound = [&](std::uint32_t sign) {
    double passed = 0;
    for (std::uint32_t i = infinite - 1; i > 0; --i) {
      passed += static_cast<double>(counts_[sign + i]);
      if (passed > allowed) return value_in(sign + i, 0xffff);
    }
    return 0.F;
  };
  return {std::max(bound(negative), whole_.least), std::min(bound(0), whole_.greatest)};
}

value_interval histogram::with_least_error(int steps) const {
  std::vector<bin> bins;
  for (std::uint32_t i = 0; i < counts_.size(); ++i) {
    const float middle = std::clamp(value_in(i, 0x8000), whole_.least, whole_.greatest);
    if (counts_[i] > 0) bins.push_back({middle, static_cast<double>(counts_[i])});
  }
  // Each end in turn tries 96 sizes, down to 1/64 of its own. The ends interact only through the step.
  value_interval best = whole_;
  double least_error = squared_error(bins, best, steps);
  for (const auto end : {&value_interval::greatest, &value_interval::least, &value_interval::greatest}) {
    for (int shrink = 0; shrink <= 96; ++shrink) {
      value_interval tried = best;
      tried.*end = whole_.*end * std::exp2(static_cast<float>(-shrink) / 16);
      const double error = squared_error(bins, tried, steps);
      if (error < least_error) best = tried;
      least_error = std::min(least_error, error);
    }
  }
  return best;
}

}  // namespace topofuse
