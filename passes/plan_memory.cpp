#include <algorithm>
#include <numeric>

#include "core/errors.hpp"
#include "passes/planning.hpp"

namespace topofuse {
namespace {

constexpr int64_t alignment = 128;

struct lifetime {
  buffer* held = nullptr;
  std::size_t first = 0;  ///< steps, both included
  std::size_t last = 0;

  int64_t size() const { return round_up(held->bytes, alignment); }
  int64_t half() const { return round_up(size() / 2, alignment); }
};

std::vector<lifetime> working_lifetimes(plan& result) {
  std::vector<lifetime> lifetimes(result.buffers.size());
  for (std::size_t i = 0; i < result.steps.size(); ++i) {
    for (const binding& bound : result.steps[i].bindings) {
      lifetime& span = lifetimes[bound.tensor.buffer];
      span = {&result.buffers[bound.tensor.buffer], span.held == nullptr ? i : span.first, i};
    }
  }
  std::erase_if(lifetimes,
                [](const lifetime& span) { return span.held == nullptr || span.held->is != buffer::role::working; });
  return lifetimes;
}

// Sorted by stretches of steps, so that finding a buffer's neighbours in time does not depend on the graph's length.
class placed_buffers {
 public:
  explicit placed_buffers(std::size_t steps) : starting_(steps / stretch + 1), continuing_(starting_.size()) {}

  void add(const lifetime& span) {
    starting_[span.first / stretch].push_back(&span);
    for (std::size_t i = span.first / stretch + 1; i <= span.last / stretch; ++i) continuing_[i].push_back(&span);
  }

  std::vector<const lifetime*> alive_with(const lifetime& span) const {
    std::vector<const lifetime*> near = continuing_[span.first / stretch];
    for (std::size_t i = span.first / stretch; i <= span.last / stretch; ++i)
      near.insert(near.end(), starting_[i].begin(), starting_[i].end());
    std::erase_if(near, [&](const lifetime* other) { return other->last < span.first || other->first > span.last; });
    return near;
  }

 private:
  static constexpr std::size_t stretch = 64;
  std::vector<std::vector<const lifetime*>> starting_;
  std::vector<std::vector<const lifetime*>> continuing_;
};

void check_limits(const plan& result, const device_info& device) {
  for (const std::vector<step>* steps : {&result.steps, &result.setup}) {
    for (const step& launch : *steps) {
      for (const binding& bound : launch.bindings) {
        const int64_t bytes = result.buffers[bound.tensor.buffer].bytes;
        if (round_up(bytes, alignment) <= device.max_allocation_bytes) continue;
        reject("{} needs a buffer of {} bytes, but the largest that {} allows is {}",
               launch.info.primitives.empty() ? "a constant" : launch.info.primitives.back(), bytes, device.name,
               device.max_allocation_bytes);
      }
    }
  }
}

int64_t most_alive(const std::vector<lifetime>& lifetimes, std::size_t steps) {
  integers bytes(steps + 1);
  for (const lifetime& span : lifetimes) {
    bytes[span.first] += span.size();
    bytes[span.last + 1] -= span.size();
  }
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  return std::ranges::max(bytes);
}

// Gives each buffer the middle of a larger one that is not alive with it, or else a new place at the arena's end.
// False if that takes more than `most_bytes`.
bool place_around_middles(const std::vector<lifetime>& lifetimes, plan& result, int64_t most_bytes,
                          bool takes_tightest) {
  placed_buffers placed(result.steps.size());
  integers middles;
  int64_t end = 0;
  for (const lifetime& next : lifetimes) {
    integers taken;
    for (const lifetime* other : placed.alive_with(next)) taken.push_back(other->held->arena_offset + other->half());
    placed.add(next);
    std::ranges::sort(taken);
    integers free;
    std::ranges::set_difference(middles, taken, std::back_inserter(free));
    if (free.empty()) {
      free.push_back(middles.emplace_back(end + next.half()));
      end += 2 * next.half();
    }
    if (end > most_bytes) return false;
    next.held->arena_offset = (takes_tightest ? free.back() : free.front()) - next.half();
  }
  result.arena_bytes = {end};
  return true;
}

// Puts each buffer at the lowest offset that is free for all its life. A new arena starts where one would pass the
// device's largest allocation.
void pack(const std::vector<lifetime>& lifetimes, plan& result, const device_info& device) {
  placed_buffers placed(result.steps.size());
  for (const lifetime& next : lifetimes) {
    std::vector<std::pair<int64_t, int64_t>> taken;
    for (const lifetime* other : placed.alive_with(next)) {
      const auto arena = static_cast<int64_t>(other->held->arena);
      taken.emplace_back(arena * device.max_allocation_bytes + other->held->arena_offset, other->size());
    }
    placed.add(next);
    std::ranges::sort(taken);
    int64_t start = 0;
    for (const auto& [offset, size] : taken) {
      if (start + next.size() <= offset) break;
      start = std::max(start, offset + size);
      if (start % device.max_allocation_bytes + next.size() > device.max_allocation_bytes)
        start = round_up(start, device.max_allocation_bytes);
    }
    next.held->arena = start / device.max_allocation_bytes;
    next.held->arena_offset = start % device.max_allocation_bytes;
    result.arena_bytes.resize(std::max(result.arena_bytes.size(), next.held->arena + 1));
    result.arena_bytes[next.held->arena] =
        std::max(result.arena_bytes[next.held->arena], next.held->arena_offset + next.size());
  }
}

}  // namespace

// Places the working buffers in arenas, the largest first, knowing only sizes and lifetimes.
// Two cores take half of each tensor. Where buffers share their middles, a core writes only to cache lines that it
// already holds, which is worth a fifth more memory: taking one from a core with another cache is slow.
void plan_memory(plan& result, const device_info& device) {
  check_limits(result, device);
  std::vector<lifetime> lifetimes = working_lifetimes(result);
  std::ranges::stable_sort(lifetimes, std::greater(), &lifetime::size);
  if (!device.is_gpu && device.compute_units == 2 && !lifetimes.empty()) {
    const int64_t most_bytes =
        std::min(most_alive(lifetimes, result.steps.size()) * 6 / 5, device.max_allocation_bytes);
    for (const bool takes_tightest : {false, true}) {
      if (place_around_middles(lifetimes, result, most_bytes, takes_tightest)) return;
    }
  }
  pack(lifetimes, result, device);
}

}  // namespace topofuse
