#pragma once

#include <cstddef>
#include <span>

namespace nanscope::runtime {

// Mapped host memory. Only the pages that are touched take up room. Throws Error if none can be had.
class Pages {
 public:
  // Shared, since a fork must not move pages that the device writes to.
  static Pages zeroed(size_t size);
  // Takes all its room now, so that no later write has to wait for a page.
  static Pages resident(size_t size);
  // A program can load gigabytes of cubins and launch from a few. So a large copy goes to a nameless temporary file,
  // and is paged in only where it is read.
  static Pages copy_of(std::span<const std::byte> bytes);

  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&&) = delete;
  ~Pages();

  std::span<std::byte> bytes() const { return bytes_; }
  // Gives back the memory that reading a file's pages took. They can still be read.
  void rest() const;

 private:
  Pages(void* address, size_t size, bool in_file) : bytes_(static_cast<std::byte*>(address), size), in_file_(in_file) {}

  std::span<std::byte> bytes_;
  bool in_file_;
};

}  // namespace nanscope::runtime
