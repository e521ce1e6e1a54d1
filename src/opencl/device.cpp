#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <mutex>
#include <optional>
#include <utility>

#include "core/cpu_fast_paths.hpp"
#include "core/errors.hpp"
#include "opencl/opencl.hpp"

namespace topofuse {
namespace {

constexpr std::string_view install_advice =
    "Install your GPU vendor's OpenCL driver, or PoCL to run on the CPU (Debian and Ubuntu: apt install "
    "pocl-opencl-icd).";

bool has_extension(const cl::Device& found, std::string_view extension) {
  return (" " + found.getInfo<CL_DEVICE_EXTENSIONS>() + " ").contains(fmt::format(" {} ", extension));
}

// Drivers count the machine's cores. More workers than this process may run at once would wait for each other.
int usable_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : INT32_MAX;
  std::int64_t quota = 0;
  std::int64_t period = 0;
  std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
  return period > 0 ? static_cast<int>(std::clamp<std::int64_t>(quota / period, 1, cores)) : cores;
}

// What the host's processor reports. The runtime tries each dot product before a kernel uses it.
std::vector<std::string> host_fast_paths([[maybe_unused]] const std::string& platform) {
  std::vector<std::string> paths;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vl"))
    paths.emplace_back(cpu_fast_path::avx512_vnni);
  if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vl"))
    paths.emplace_back(cpu_fast_path::avx512_bf16);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("avxvnni")) paths.emplace_back(cpu_fast_path::avx_vnni);
  // Paired products were no faster than plain ones from Intel's compiler.
  if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f") && platform == "Portable Computing Language")
    paths.emplace_back(cpu_fast_path::separate_adders);
#endif
  return paths;
}

device_info describe(const cl::Device& found) {
  device_info info;
  info.name = found.getInfo<CL_DEVICE_NAME>();
  info.platform = cl::Platform(found.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>();
  info.driver = found.getInfo<CL_DRIVER_VERSION>();
  info.is_gpu = (found.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) == 0;
  info.shares_host_memory = !info.is_gpu;
  info.has_f64 = has_extension(found, "cl_khr_fp64");
  info.compute_units = static_cast<int>(found.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  // Intel's GPUs count execution units, of which about eight share a local memory as one unit does elsewhere.
  if (info.is_gpu && has_extension(found, "cl_intel_subgroups"))
    info.compute_units = std::max(info.compute_units / 8, 1);
  info.runs_on_host = found.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_CPU;
  if (info.runs_on_host) info.compute_units = std::min(info.compute_units, usable_cores());
  info.vector_width =
      static_cast<int>(std::bit_floor(std::clamp(found.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>(), 4U, 16U)));
  // OpenCL tells neither the registers nor a core's own cache, but a CPU device is the host.
#ifdef __x86_64__
  info.vector_registers = info.vector_width == 16 ? 32 : 16;
#else
  info.vector_registers = 32;
#endif
  if (const long cache = sysconf(_SC_LEVEL2_CACHE_SIZE); cache > 0 && !info.is_gpu) info.core_cache_bytes = cache;
  info.max_work_group_size = static_cast<std::int64_t>(
      std::min(found.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(), found.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>()[0]));
  info.shared_cache_bytes = static_cast<std::int64_t>(found.getInfo<CL_DEVICE_GLOBAL_MEM_CACHE_SIZE>());
  info.local_memory_bytes = static_cast<std::int64_t>(found.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
  info.max_allocation_bytes = static_cast<std::int64_t>(found.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  info.global_memory_bytes = static_cast<std::int64_t>(found.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  if (info.runs_on_host) info.fast_paths = host_fast_paths(info.platform);
  if (!info.is_gpu) info.fast_paths.push_back(fmt::format("f32 vectors of {}", info.vector_width));
  return info;
}

// PoCL pins its nth thread to the machine's nth core, whatever the process's limits. With more threads than cores it
// aborts, and with fewer, several processes would crowd the first cores.
bool pocl_has_a_thread_for_each_core() {
  const int cores = usable_cores();
  constexpr std::array counts{"POCL_MAX_PTHREAD_COUNT", "POCL_PTHREAD_MIN_THREADS", "POCL_CPU_MAX_CU_COUNT",
                              "POCL_CPU_MIN_CU_COUNT"};
  return cores == sysconf(_SC_NPROCESSORS_ONLN) && std::ranges::all_of(counts, [&](const char* variable) {
           const char* count = std::getenv(variable);
           return count == nullptr || count == std::to_string(cores);
         });
}

// Linux often wakes two of PoCL's threads on one core, where a chain's workers then wait for each other for whole time
// slices. While this lives, a PoCL that starts up gives each thread a core.
class pinning_request {
 public:
  pinning_request() : is_made_(std::getenv(variable) == nullptr && pocl_has_a_thread_for_each_core()) {
    if (is_made_) setenv(variable, "1", 0);
  }
  pinning_request(const pinning_request&) = delete;
  pinning_request& operator=(const pinning_request&) = delete;
  ~pinning_request() {
    if (is_made_) unsetenv(variable);
  }

 private:
  static constexpr const char* variable = "POCL_AFFINITY";
  bool is_made_;
};

using found_device = std::pair<device_info, cl::Device>;

std::vector<found_device> find_devices() {
  // PoCL sets itself up on the first query, and fails a second thread that asks meanwhile.
  static std::mutex first_query;
  const std::lock_guard lock(first_query);
  static bool has_started = false;
  std::optional<pinning_request> pinning;
  if (!std::exchange(has_started, true)) pinning.emplace();
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    throw device_error(fmt::format("no OpenCL driver was found. {}", install_advice));
  }
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<found_device> all;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) == CL_SUCCESS)
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& found : devices) all.emplace_back(describe(found), found);
  }
  if (all.empty()) throw device_error(fmt::format("the OpenCL drivers have no device. {}", install_advice));
  std::ranges::stable_sort(all, [](const found_device& a, const found_device& b) {
    return std::pair(a.first.is_gpu, a.first.compute_units) > std::pair(b.first.is_gpu, b.first.compute_units);
  });
  return all;
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

bool matches(const std::string& selector, const device_info& info, std::size_t index) {
  if (selector == "cpu" || selector == "gpu") return info.is_gpu == (selector == "gpu");
  if (selector.size() <= 2 && selector.find_first_not_of("0123456789") == std::string::npos)
    return selector.empty() || selector == std::to_string(index);
  return lower_case(info.name + " " + info.platform).contains(selector);
}

}  // namespace

void throw_device_error(const cl::Error& failure) {
  const bool is_memory = failure.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || failure.err() == CL_OUT_OF_HOST_MEMORY ||
                         failure.err() == CL_OUT_OF_RESOURCES || failure.err() == CL_INVALID_BUFFER_SIZE;
  throw device_error(fmt::format("{} failed with OpenCL error {}{}", failure.what(), failure.err(),
                                 is_memory ? ": the device is out of memory or resources" : ""));
}

std::vector<device_info> device::list() {
  std::vector<device_info> infos;
  for (const found_device& found : guarded(find_devices)) infos.push_back(found.first);
  return infos;
}

device device::open(const std::string& selector) {
  return guarded([&] {
    const std::vector<found_device> all = find_devices();
    std::string names;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto& [info, found] = all[i];
      if (matches(lower_case(selector), info, i))
        return device{info, std::make_shared<handles>(handles{found, cl::Context(found)})};
      names += fmt::format("{}{}: {}", i > 0 ? ", " : "", i, info.name);
    }
    throw device_error(fmt::format("no device matches \"{}\". There is {}", selector, names));
  });
}

device device::on_queue(void* queue) {
  if (queue == nullptr) reject("the OpenCL queue is null");
  return guarded([&] {
    const cl::CommandQueue held(static_cast<cl_command_queue>(queue), true);
    if ((held.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
      reject("the OpenCL queue must run its commands in order");
    const cl::Device found = held.getInfo<CL_QUEUE_DEVICE>();
    return device{describe(found), std::make_shared<handles>(handles{found, held.getInfo<CL_QUEUE_CONTEXT>(), held})};
  });
}

bool device::reports(std::string_view extension) const {
  return guarded([&] { return has_extension(opencl->device, extension); });
}

}  // namespace topofuse
