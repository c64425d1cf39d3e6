// A test cubin in the interpreter, whose own log of what it executes is the judge.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "interpreter/device.h"
#include "support/error.h"

namespace nanscope::trace {

inline std::string read_file(const std::filesystem::path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

inline std::string read_cubin(std::string_view name) {
  return read_file(fmt::format("{}/{}.cubin", NANSCOPE_TEST_CUBINS, name));
}

struct Executed {
  uint32_t offset = 0;
  uint32_t lanes = 0;  // Whose guard held.
  std::string text;
  bool operator==(const Executed&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Executed& executed) {
    return out << fmt::format("{:04x} {:08x} {}", executed.offset, executed.lanes, executed.text);
  }
};

struct Machine {
  static constexpr size_t kBufferWords = 4096;

  explicit Machine(std::string cubin) : image(std::move(cubin)), original(device, std::as_bytes(std::span(image))) {}

  uint64_t new_buffer() {
    std::vector<float> values(kBufferWords);
    std::iota(values.begin(), values.end(), 1.0F);
    return device.upload(std::as_bytes(std::span(values)));
  }
  std::vector<std::byte> contents(uint64_t buffer) {
    const std::span<std::byte> bytes = device.bytes(buffer, kBufferWords * sizeof(float));
    return {bytes.begin(), bytes.end()};
  }

  // Runs the original. The text is each instruction's first word.
  std::vector<Executed> log_of(std::string_view kernel, interpreter::Launch launch) {
    launch.trace = true;
    testing::internal::CaptureStderr();
    interpreter::launch(original, kernel, launch);
    std::istringstream log(testing::internal::GetCapturedStderr());
    std::vector<Executed> executed;
    for (std::string line; std::getline(log, line);) {
      Executed& last = executed.emplace_back();
      std::istringstream(line) >> std::hex >> last.offset >> last.lanes >> last.text;
    }
    return executed;
  }

  interpreter::Device device;
  std::string image;
  interpreter::Module original;
};

}  // namespace nanscope::trace
