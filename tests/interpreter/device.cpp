#include "interpreter/device.h"

#include <elf.h>

#include <algorithm>

#include "support/error.h"

namespace nanscope::interpreter {
namespace {

// Allocations start just below a 4 GiB boundary, so that an address computed without its carry goes astray.
constexpr uint64_t kAllocationSpacing = uint64_t{1} << 33U;
constexpr uint64_t kBytesBeforeBoundary = 256;

constexpr uint64_t kAssertFailAddress = 0xa55e'0000;  // Where no module's code lies.

constexpr std::string_view kTextPrefix = ".text.";
constexpr std::string_view kConstantData = ".nv.constant3";

enum Relocation : uint32_t {
  kAddress64 = 0x02,
  kGeneric64 = 0x04,
  kImmediateLow = 0x38,
  kImmediateHigh = 0x39,
  kCall = 0x4b
};
constexpr size_t kImmediateByte = 4;

template <class T>
T read(std::span<const std::byte> image, size_t offset) {
  if (offset + sizeof(T) > image.size()) throw Error("the cubin ends before byte {}", offset + sizeof(T));
  T value;
  std::memcpy(&value, &image[offset], sizeof value);
  return value;
}

std::vector<Elf64_Shdr> section_headers(std::span<const std::byte> image) {
  const auto file = read<Elf64_Ehdr>(image, 0);
  std::vector<Elf64_Shdr> headers(file.e_shnum);
  for (size_t i = 0; i < headers.size(); ++i) headers[i] = read<Elf64_Shdr>(image, file.e_shoff + i * file.e_shentsize);
  return headers;
}

std::string string_at(std::span<const std::byte> image, const Elf64_Shdr& table, size_t offset) {
  return reinterpret_cast<const char*>(&image[table.sh_offset + offset]);
}

bool is_loaded(std::string_view name) {
  return name.starts_with(kTextPrefix) || name.starts_with(".nv.constant") || name.starts_with(".nv.global");
}

}  // namespace

uint64_t Device::allocate(size_t size) {
  next_ += kAllocationSpacing;
  const uint64_t address = next_ - kBytesBeforeBoundary;
  Allocation& allocation = allocations_[address];
  allocation.own.resize(size);
  allocation.bytes = allocation.own;
  return address;
}

uint64_t Device::map(std::span<std::byte> memory) {
  const auto address = reinterpret_cast<uint64_t>(memory.data());
  allocations_[address].bytes = memory;
  return address;
}

void Device::release(uint64_t address) {
  if (const auto after = allocations_.upper_bound(address); after != allocations_.begin()) {
    allocations_.erase(std::prev(after));
  }
}

std::span<std::byte> Device::bytes(uint64_t address, size_t size) {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin() ||
      address + size > std::prev(found)->first + std::prev(found)->second.bytes.size()) {
    throw Error("{} bytes at {:#x} are outside every allocation", size, address);
  }
  --found;
  return found->second.bytes.subspan(address - found->first, size);
}

uint64_t Device::upload(std::span<const std::byte> data) {
  const uint64_t address = allocate(data.size());
  std::ranges::copy(data, bytes(address, data.size()).begin());
  return address;
}

Module::Module(Device& device, std::span<const std::byte> image)
    : device_(&device), image_(image.begin(), image.end()), cubin_(image_) {
  if (cubin_.sm() != kSm && cubin_.sm() != sass::Sm{100} && cubin_.sm() != sass::Sm{103})
    throw Error("the interpreter runs sm_90, sm_100 and sm_103, not sm_{}", cubin_.sm().number);
  load_sections();
  load_symbols();
  relocate();
}

void Module::unload() {
  for (const Section& loaded : sections_) {
    if (loaded.address != 0) device_->release(loaded.address - 1);
  }
}

void Module::load_sections() {
  const std::vector<Elf64_Shdr> headers = section_headers(image_);
  const Elf64_Shdr& names = headers.at(read<Elf64_Ehdr>(image_, 0).e_shstrndx);
  for (const Elf64_Shdr& header : headers) {
    Section section{.name = string_at(image_, names, header.sh_name), .size = header.sh_size};
    if (is_loaded(section.name)) {
      const bool has_contents = header.sh_type != SHT_NOBITS && section.name != ".nv.global";
      // A gap before the contents keeps code clear of the 4 GiB boundary, as the driver does.
      section.address = device_->allocate(kBytesBeforeBoundary + section.size) + kBytesBeforeBoundary;
      if (has_contents) {
        std::ranges::copy(std::span(image_).subspan(header.sh_offset, section.size),
                          device_->bytes(section.address, section.size).begin());
      }
    }
    sections_.push_back(std::move(section));
  }
}

void Module::load_symbols() {
  const std::vector<Elf64_Shdr> headers = section_headers(image_);
  const auto table = std::ranges::find(headers, SHT_SYMTAB, &Elf64_Shdr::sh_type);
  if (table == headers.end()) throw Error("the cubin has no symbol table");
  for (size_t offset = 0; offset < table->sh_size; offset += sizeof(Elf64_Sym)) {
    const auto symbol = read<Elf64_Sym>(image_, table->sh_offset + offset);
    const uint64_t base = symbol.st_shndx < sections_.size() ? sections_[symbol.st_shndx].address : 0;
    symbols_.emplace_back(string_at(image_, headers.at(table->sh_link), symbol.st_name), base + symbol.st_value);
    if (symbols_.back().first == "__assertfail") symbols_.back().second = kAssertFailAddress;
  }
}

void Module::relocate() {
  for (const Elf64_Shdr& header : section_headers(image_)) {
    if (header.sh_type != SHT_RELA) continue;
    const Section& target = sections_.at(header.sh_info);
    if (!is_loaded(target.name)) continue;
    for (size_t offset = 0; offset < header.sh_size; offset += sizeof(Elf64_Rela)) {
      const auto entry = read<Elf64_Rela>(image_, header.sh_offset + offset);
      const uint64_t value = symbols_.at(ELF64_R_SYM(entry.r_info)).second + entry.r_addend;
      const uint64_t place = target.address + entry.r_offset;
      switch (ELF64_R_TYPE(entry.r_info)) {
        case kAddress64:
        case kGeneric64:
          device_->at<uint64_t>(place) = value;
          break;
        case kImmediateLow:
          device_->at<uint32_t>(place + kImmediateByte) = static_cast<uint32_t>(value);
          break;
        case kImmediateHigh:
          device_->at<uint32_t>(place + kImmediateByte) = static_cast<uint32_t>(value >> 32U);
          break;
        case kCall:
          call_targets_[target.address][entry.r_offset] = value;
          break;
        default:
          throw Error("{} has a relocation of type {:#x}", target.name, ELF64_R_TYPE(entry.r_info));
      }
    }
  }
}

const Module::Section* Module::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::optional<uint64_t> Module::address_of(std::string_view symbol) const {
  for (const auto& [name, address] : symbols_) {
    if (name == symbol && address != 0) return address;
  }
  return std::nullopt;
}

std::optional<uint64_t> Module::constant_data() const {
  const Section* data = section(kConstantData);
  return data != nullptr ? std::optional(data->address) : std::nullopt;
}

void Module::copy_constant_data(const Module& from) {
  const Section* source = from.section(kConstantData);
  const Section* target = section(kConstantData);
  if (source == nullptr || target == nullptr) return;
  std::ranges::copy(device_->bytes(source->address, source->size),
                    device_->bytes(target->address, source->size).begin());
}

Module::Code& Module::code_at(uint64_t address) {
  if (address == kAssertFailAddress) throw AssertionFailed();
  for (const Section& text : sections_) {
    if (address - text.address >= text.size || !text.name.starts_with(kTextPrefix)) continue;
    if (const auto known = code_.find(text.address); known != code_.end()) return known->second;
    const auto id = cubin_.find(std::string_view(text.name).substr(kTextPrefix.size()));
    if (!id) throw Error("{} has no function", text.name);
    Code code{.function = cubin_.function(*id), .address = text.address, .call_targets = call_targets_[text.address]};
    code.function.code.resize(text.size / sass::kWordBytes);
    std::memcpy(static_cast<void*>(code.function.code.data()), device_->bytes(text.address, text.size).data(),
                text.size);
    code.decoded.resize(code.function.code.size());
    return code_.emplace(text.address, std::move(code)).first->second;
  }
  throw Error("there is no code at {:#x}", address);
}

std::span<const std::byte> Module::constant_bank(int bank, std::string_view kernel) const {
  const Section* data = section(fmt::format(".nv.constant{}.{}", bank, kernel));
  if (data == nullptr) data = section(fmt::format(".nv.constant{}", bank));
  return data != nullptr ? device_->bytes(data->address, data->size) : std::span<std::byte>();
}

size_t Module::shared_bytes(std::string_view kernel) const {
  const Section* shared = section(fmt::format(".nv.shared.{}", kernel));
  return shared != nullptr ? shared->size : 0;
}

// The driver reserves what EIATTR_MIN_STACK_SIZE says, and a default where recursion makes that unknown.
uint32_t Module::stack_bytes(std::string_view kernel) const {
  constexpr uint8_t kSizedFormat = 4;
  constexpr uint8_t kMinStackSize = 0x12;
  constexpr uint32_t kUnknown = ~0U;
  constexpr uint32_t kDefault = 1024;
  struct Record {
    uint8_t format;
    uint8_t attribute;
    uint16_t size;
  };
  const Section* info = section(".nv.info");
  if (info == nullptr) throw Error("the cubin has no .nv.info");
  const size_t start = section_headers(image_).at(info - sections_.data()).sh_offset;
  for (size_t offset = start; offset < start + info->size;) {
    const auto record = read<Record>(image_, offset);
    offset += sizeof record;
    if (record.format != kSizedFormat) continue;
    if (record.attribute == kMinStackSize && symbols_.at(read<uint32_t>(image_, offset)).first == kernel) {
      const auto size = read<uint32_t>(image_, offset + sizeof(uint32_t));
      return size == kUnknown ? kDefault : size;
    }
    offset += record.size;
  }
  return kDefault;
}

}  // namespace nanscope::interpreter
