#include "core/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <random>

namespace topofuse {
namespace {

using open_file = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string last_failure() { return std::generic_category().message(errno); }

void require_read(bool succeeded) {
  if (!succeeded) reject("cannot read the file: {}", last_failure());
}

}  // namespace

file_bytes map_file(const std::filesystem::path& file) {
  struct stat status{};
  // Looking before opening keeps a named pipe from blocking.
  require_read(stat(file.c_str(), &status) == 0);
  if (!S_ISREG(status.st_mode))
    reject("cannot read the file: it is a {}", S_ISDIR(status.st_mode) ? "directory" : "pipe or device");
  const open_file opened(std::fopen(file.c_str(), "rbe"), std::fclose);
  require_read(opened && fstat(fileno(opened.get()), &status) == 0);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) reject("the file is empty");

  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fileno(opened.get()), 0);
  require_read(address != MAP_FAILED);
  file_bytes mapped{{static_cast<std::byte*>(address), [size](std::byte* bytes) { munmap(bytes, size); }}, size};
  if (mapped.text().starts_with("version https://git-lfs.")) {
    reject("the file is only a Git LFS pointer; `git lfs pull` fetches its content");
  }
  return mapped;
}

void write_whole_file(const std::filesystem::path& file, std::string_view contents) {
  write_whole_file(file, std::span(&contents, 1));
}

void write_whole_file(const std::filesystem::path& file, std::span<const std::string_view> parts) {
  std::error_code shows_below;
  // Renaming over a device or a pipe would replace it with a file.
  if (is_other(file, shows_below)) reject("cannot write {}: it is a pipe or device", file.string());
  create_directories(file.parent_path(), shows_below);
  const auto draft = file.parent_path() / fmt::format(".topofuse-{:08x}.part", std::random_device()());
  // A draft gets its name only once it is whole, so a killed process leaves nothing. NFS has no nameless files.
  const int nameless = open((file.parent_path() / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  const open_file opened(nameless >= 0 ? fdopen(nameless, "wb") : std::fopen(draft.c_str(), "wbxe"), std::fclose);
  bool written = opened != nullptr;
  for (const std::string_view part : parts) {
    written = written && (part.empty() || std::fwrite(part.data(), part.size(), 1, opened.get()) == 1);
  }
  written = written && std::fflush(opened.get()) == 0 && fsync(fileno(opened.get())) == 0;
  if (written && nameless >= 0) {
    const std::string handle = fmt::format("/proc/self/fd/{}", nameless);
    written = linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }
  if (written && std::rename(draft.c_str(), file.c_str()) == 0) return;
  const std::string cause = last_failure();
  if (opened) unlink(draft.c_str());
  reject("cannot write {}: {}", file.string(), cause);
}

std::filesystem::path cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"TOPOFUSE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "topofuse"}, {"HOME", ".cache/topofuse"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') return std::filesystem::path(folder) / below;
  }
  return {};
}

}  // namespace topofuse
