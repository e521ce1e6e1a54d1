#include "opencl/kernel_library.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/hash.hpp"

namespace topofuse {
namespace {

// Intel's compiler declares the integer dot products only in OpenCL C 3.0.
const char* build_flags(const std::string& source) {
  return source.contains("dot_4x8packed_") ? "-cl-std=CL3.0 -w" : "-cl-std=CL1.2 -w";
}

std::string source_key(const step& launch) {
  const auto& kernel = std::get<kernel_launch>(launch.work);
  std::string text = kernel.source;
  for (const auto& size : kernel.sizes) text += " " + size.first;
  for (const auto& argument : kernel.arguments) text += " =" + argument.first;
  for (const binding& bound : launch.bindings) text += bound.is_written ? " written" : " read";
  return hash_of(text);
}

bool serves(const compiled_kernel& compiled, const kernel_launch& kernel) {
  return std::equal(
      compiled.sizes.begin(), compiled.sizes.end(), kernel.sizes.begin(),
      [](const std::optional<int64_t>& baked, const auto& size) { return !baked || *baked == size.second; });
}

}  // namespace

cl::Program build_program(const device& target, const std::string& source, const primitive_id& users_node) {
  cl::Program program(target.opencl->context, source);
  try {
    program.build(build_flags(source));
  } catch (const cl::BuildError& failure) {
    if (failure.err() != CL_BUILD_PROGRAM_FAILURE) throw;
    const std::string log = failure.getBuildLog().at(0).second.substr(0, 4000);
    if (!users_node.empty()) reject("{} (custom_kernel): it does not compile:\n{}", users_node, log);
    fail("{} does not compile a kernel:\n{}", target.info.name, log);
  }
  return program;
}

cl::Program kernel_library::program_for(const std::string& source, const std::map<std::string, std::string>& binaries,
                                        const primitive_id& users_node) {
  const std::string key = hash_of(source);
  if (const auto saved = binaries.find(key); saved != binaries.end()) {
    try {
      cl::Program program(device_.opencl->context, {device_.opencl->device},
                          {{saved->second.begin(), saved->second.end()}});
      program.build(build_flags(source));
      return programs_[key] = program;
    } catch (const cl::Error&) {  // NOLINT(bugprone-empty-catch): a driver may refuse a binary, and the source serves.
    }
  }
  const cl::Program program = build_program(device_, source, users_node);
  ++programs_built_;
  return programs_[key] = program;
}

std::map<std::string, std::string> kernel_library::binaries() const {
  std::map<std::string, std::string> all;
  for (const auto& [key, program] : programs_) {
    const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
    all[key].assign(binary.begin(), binary.end());
  }
  return all;
}

baked_sizes kernel_library::sizes_for(const step& launch,
                                      std::unordered_map<std::string, std::optional<int64_t>>& seen) const {
  const auto& kernel = std::get<kernel_launch>(launch.work);
  baked_sizes sizes(kernel.sizes.size());
  if (launch.info.primitives.empty()) return sizes;
  const std::string stem =
      fmt::format("{} {} ", launch.info.primitives.back(), launch.info.kernel.substr(0, launch.info.kernel.find(' ')));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto& [name, value] = kernel.sizes[i];
    const auto earlier = seen_sizes_.find(stem + name);
    if (earlier == seen_sizes_.end() ? seen_sizes_.empty() : earlier->second == value) sizes[i] = value;
    seen[stem + name] = sizes[i];
  }
  return sizes;
}

std::shared_ptr<compiled_kernel> kernel_library::find_serving(const step& launch) const {
  const auto variants = by_source_.find(source_key(launch));
  if (variants == by_source_.end()) return nullptr;
  const auto latest = std::find_if(variants->second.rbegin(), variants->second.rend(), [&](const auto& variant) {
    return serves(*variant, std::get<kernel_launch>(launch.work));
  });
  return latest == variants->second.rend() ? nullptr : *latest;
}

std::vector<std::shared_ptr<const compiled_kernel>> kernel_library::compile(
    const std::vector<const step*>& steps, const std::map<std::string, std::string>& binaries) {
  std::vector<std::shared_ptr<const compiled_kernel>> found(steps.size());
  bool lacks_any = false;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!std::holds_alternative<kernel_launch>(steps[i]->work)) continue;
    found[i] = find_serving(*steps[i]);
    lacks_any |= found[i] == nullptr;
  }
  if (!lacks_any) return found;

  // The library changes only once the build has succeeded.
  auto seen_sizes = seen_sizes_;
  std::map<std::pair<std::string, baked_sizes>, std::shared_ptr<compiled_kernel>> added;
  program_text text;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto* kernel = std::get_if<kernel_launch>(&steps[i]->work);
    // A chain ends where its program does, so an execution's chained kernels are all compiled again together.
    if (kernel == nullptr || (found[i] && (!kernel->is_chained || steps[i]->info.primitives.empty()))) continue;
    const baked_sizes sizes = sizes_for(*steps[i], seen_sizes);
    std::shared_ptr<compiled_kernel>& made = added[{source_key(*steps[i]), sizes}];
    if (!made) {
      program_text own;
      made = std::make_shared<compiled_kernel>(
          compiled_kernel{{}, (kernel->is_users ? own : text).add(*steps[i], sizes), sizes});
      if (kernel->is_users) made->program = program_for(own.source(), binaries, steps[i]->info.primitives.front());
    }
    found[i] = made;
  }
  const cl::Program program = text.empty() ? cl::Program() : program_for(text.source(), binaries);
  for (const auto& [key, kernel] : added) {
    if (kernel->program() == nullptr) kernel->program = program;
    by_source_[key.first].push_back(kernel);
  }
  seen_sizes_ = std::move(seen_sizes);
  return found;
}

}  // namespace topofuse
