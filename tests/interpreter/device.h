// A stand-in for an sm_90 GPU and its driver, so that tests can run a kernel and its twin on the CPU.
// It also runs the little of sm_100 and sm_103 that tests/pipeline/kernels/blackwell.cu needs.
//
// It is stricter than the hardware. Unwritten registers and memory hold rubbish, divergent lanes rejoin only where the
// code says so, and an unknown instruction, a reserved register or a stray address is an Error that names the place.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cubin/cubin.h"
#include "sass/instruction.h"

namespace nanscope::interpreter {

inline constexpr sass::Sm kSm{90};

// Thrown when a kernel calls the driver's __assertfail. It is no Error, since the code did what it meant to.
struct AssertionFailed : std::exception {
  const char* what() const noexcept override { return "an assertion failed on the device"; }
};

// Global memory.
class Device {
 public:
  // Zeroed, and far from any other allocation.
  uint64_t allocate(size_t size);
  // Lends the host's memory, at the host's address.
  uint64_t map(std::span<std::byte> memory);
  // Frees or unmaps the allocation that holds the address.
  void release(uint64_t address);
  // Throws Error unless the range lies inside one allocation.
  std::span<std::byte> bytes(uint64_t address, size_t size);

  uint64_t upload(std::span<const std::byte> data);

  template <class T>
  T& at(uint64_t address) {
    return *reinterpret_cast<T*>(bytes(address, sizeof(T)).data());
  }

 private:
  struct Allocation {
    std::vector<std::byte> own;
    std::span<std::byte> bytes;
  };

  std::map<uint64_t, Allocation> allocations_;
  uint64_t next_ = 0x1'7f12'0000'0000;  // Above the host's addresses.
};

// A loaded cubin. It reads the ELF file by itself, as the driver does, and so also judges the twins that we write.
class Module {
 public:
  // A text section at its address.
  struct Code {
    cubin::Function function;
    uint64_t address = 0;
    std::map<uint32_t, uint64_t> call_targets;  // Of absolute calls, by offset.
    std::vector<std::optional<sass::Instruction>> decoded;
  };

  Module(Device& device, std::span<const std::byte> image);

  // Frees its sections.
  void unload();

  Device& device() const { return *device_; }
  // Of a variable or a function.
  std::optional<uint64_t> address_of(std::string_view symbol) const;
  // Of the __constant__ data.
  std::optional<uint64_t> constant_data() const;
  void copy_constant_data(const Module& from);

  std::span<const std::byte> image() const { return image_; }

  // What follows serves the warps.
  const cubin::Cubin& cubin() const { return cubin_; }
  Code& code_at(uint64_t address);
  std::span<const std::byte> constant_bank(int bank, std::string_view kernel) const;
  size_t shared_bytes(std::string_view kernel) const;
  uint32_t stack_bytes(std::string_view kernel) const;

 private:
  struct Section {
    std::string name;
    uint64_t address = 0;
    size_t size = 0;
  };

  const Section* section(std::string_view name) const;
  void load_sections();
  void load_symbols();
  void relocate();

  Device* device_;
  std::vector<std::byte> image_;
  cubin::Cubin cubin_;
  std::vector<Section> sections_;
  std::vector<std::pair<std::string, uint64_t>> symbols_;
  std::map<uint64_t, std::map<uint32_t, uint64_t>> call_targets_;  // By the section's address.
  std::map<uint64_t, Code> code_;
};

class Warp;

struct Launch {
  uint32_t blocks = 1;
  uint32_t threads = 32;
  std::vector<uint64_t> parameters;  // Eight bytes each.
  uint32_t grid_id = 1;
  size_t dynamic_shared_bytes = 0;
  bool trace = false;  // Prints each instruction to stderr, with its lanes and what it wrote in the first of them.
  // The extents in y and z. `blocks` and `threads` are totals.
  std::array<uint32_t, 2> grid_yz{1, 1};
  std::array<uint32_t, 2> block_yz{1, 1};
  uint64_t most_steps = 20'000'000;
  std::function<void()> take_turns;  // Called every few thousand instructions, so that the host or a kernel can run.
  // Called before and after each instruction, with the lanes that execute it.
  std::function<void(const Warp&, const sass::Instruction&, uint32_t lanes, bool is_done)> watch;
};

// The x, y and z of the `index`-th of `total` things, x fastest.
inline std::array<uint32_t, 3> coordinates(uint32_t index, uint32_t total, std::array<uint32_t, 2> yz) {
  const uint32_t width = total / yz[0] / yz[1];
  return {index % width, index / width % yz[0], index / width / yz[0]};
}

// Runs the kernel to its end, and returns the number of warp instructions that took.
uint64_t launch(Module& module, std::string_view kernel, const Launch& launch);

}  // namespace nanscope::interpreter
