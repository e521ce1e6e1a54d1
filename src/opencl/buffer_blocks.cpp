#include "opencl/buffer_blocks.hpp"

#include <algorithm>
#include <cstring>

namespace topofuse {
namespace {

constexpr int64_t alignment = 128;

cl::Buffer buffer_in(const device& target, const std::shared_ptr<std::byte>& pages, int64_t bytes) {
  cl::Buffer buffer(target.opencl->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, pages.get());
  buffer.setDestructorCallback([](cl_mem, void* held) { delete static_cast<std::shared_ptr<std::byte>*>(held); },
                               new std::shared_ptr(pages));
  return buffer;
}

cl::Buffer buffer_on_device(const device& target, int64_t bytes, std::byte* values = nullptr) {
  const cl::Context& context = target.opencl->context;
  if (bytes == 0) return {context, CL_MEM_READ_WRITE, 1};  // OpenCL has no empty buffers.
  const cl_mem_flags flags = values != nullptr ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
  return {context, flags, static_cast<std::size_t>(bytes), values};
}

// A kernel's walk through small pages waits for their addresses, so a block is rounded up to whole huge
// ones, unless its tail is under a quarter of one.
std::shared_ptr<std::byte> allocate_block(int64_t bytes) {
  return allocate_bytes(bytes % int64_t{huge_page} < int64_t{huge_page} / 4 ? bytes : round_up(bytes, huge_page));
}

// Collects weights until a block is full.
class block_filler {
 public:
  explicit block_filler(const device& target) : target_(target) {}

  buffer_part copy(const buffer& weights) {
    if (round_up(bytes_, alignment) + weights.bytes > target_.info.max_allocation_bytes) finish();
    const int64_t offset = round_up(bytes_, alignment);
    copies_.emplace_back(offset, &weights);
    bytes_ = offset + std::max<int64_t>(weights.bytes, 1);
    return {block_, offset};
  }

  buffer_part borrow(const buffer& weights) {
    const bool is_same_allocation = !pages_.owner_before(weights.values) && !weights.values.owner_before(pages_);
    if (!is_same_allocation || weights.values < pages_ ||
        weights.values.get() - pages_.get() + weights.bytes > target_.info.max_allocation_bytes) {
      finish();
      pages_ = weights.values;
    }
    const int64_t offset = weights.values.get() - pages_.get();
    bytes_ = std::max(bytes_, offset + weights.bytes);
    return {block_, offset};
  }

  void finish() {
    if (bytes_ == 0) return;
    if (!pages_) pages_ = allocate_block(bytes_);
    for (const auto& [offset, weights] : std::exchange(copies_, {})) {
      if (weights->values) std::memcpy(pages_.get() + offset, weights->values.get(), weights->bytes);
    }
    *std::exchange(block_, std::make_shared<cl::Buffer>()) =
        buffer_in(target_, std::exchange(pages_, {}), std::exchange(bytes_, 0));
  }

 private:
  const device& target_;
  std::shared_ptr<cl::Buffer> block_ = std::make_shared<cl::Buffer>();
  std::shared_ptr<std::byte> pages_;
  int64_t bytes_ = 0;
  std::vector<std::pair<int64_t, const buffer*>> copies_;
};

}  // namespace

cl::Buffer new_arena(const device& target, int64_t bytes) {
  return target.info.shares_host_memory ? buffer_in(target, allocate_block(bytes), bytes)
                                        : buffer_on_device(target, bytes);
}

std::vector<buffer_part> place_weights(const device& target, const std::vector<const buffer*>& weights,
                                       bool may_borrow) {
  block_filler copied(target);
  block_filler borrowed(target);
  std::vector<buffer_part> parts;
  for (const buffer* next : weights) {
    if (!target.info.shares_host_memory) {
      parts.push_back({std::make_shared<cl::Buffer>(buffer_on_device(target, next->bytes, next->values.get()))});
    } else if (may_borrow && next->values && next->bytes > 0 && is_vector_aligned(next->values.get())) {
      parts.push_back(borrowed.borrow(*next));
    } else {
      parts.push_back(copied.copy(*next));
    }
  }
  copied.finish();
  borrowed.finish();
  return parts;
}

}  // namespace topofuse
