#include "runtime/cuda/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "support/error.h"
#include "support/files.h"

namespace nanscope::runtime {
namespace {

constexpr size_t kLargestInMemory = size_t{256} << 10U;

void* map_memory(size_t size, int flags) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw Error("cannot get {} bytes of host memory", size);
  return address;
}

// MAP_FAILED if there is no room for the file.
void* map_through_file(std::span<const std::byte> bytes) {
  rlimit file_size{};  // Writing past this limit would kill the program.
  if (getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur < bytes.size()) return MAP_FAILED;
  const char* folder = secure_getenv("TMPDIR");
  const int file =
      open(folder != nullptr ? folder : "/tmp", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return MAP_FAILED;
  void* address = write_all(file, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}) == 0
                      ? mmap(nullptr, bytes.size(), PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
  close(file);
  return address;
}

}  // namespace

Pages Pages::zeroed(size_t size) { return {map_memory(size, MAP_SHARED), size, false}; }

Pages Pages::resident(size_t size) { return {map_memory(size, MAP_SHARED | MAP_POPULATE), size, false}; }

Pages Pages::copy_of(std::span<const std::byte> bytes) {
  if (bytes.size() > kLargestInMemory) {
    if (void* address = map_through_file(bytes); address != MAP_FAILED) return {address, bytes.size(), true};
  }
  void* address = map_memory(bytes.size(), MAP_PRIVATE);
  std::memcpy(address, bytes.data(), bytes.size());
  return {address, bytes.size(), false};
}

Pages::Pages(Pages&& other) noexcept : bytes_(std::exchange(other.bytes_, {})), in_file_(other.in_file_) {}

Pages::~Pages() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void Pages::rest() const {
  if (in_file_) madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED);
}

}  // namespace nanscope::runtime
