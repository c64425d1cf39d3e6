// The driver API: modules and their functions.
#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cubin/fatbin.h"
#include "simulator/driver.h"
#include "support/error.h"

using namespace nanscope;
using namespace nanscope::simulator;

namespace {

constexpr size_t kReservedShared = 1024;
constexpr int kDefaultShared = 48 << 10;
constexpr int kLargestShared = 227 << 10;

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t content_bytes;
};

std::span<const Elf64_Shdr> sections_of(const std::byte* image) {
  const auto* file = reinterpret_cast<const Elf64_Ehdr*>(image);
  return {reinterpret_cast<const Elf64_Shdr*>(image + file->e_shoff), file->e_shnum};
}

bool is_ptx(const std::byte* image) {
  return *image == std::byte{'.'} || *image == std::byte{'/'} || *image == std::byte{'\n'};
}

std::vector<std::byte> compile(const char* ptx) {
  std::string folder = std::filesystem::temp_directory_path() / "nanscope-ptx-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw Error("cannot create {}", folder);
  std::ofstream(folder + "/in.ptx") << ptx;
  const std::string command =
      fmt::format("cd '{}' && LD_PRELOAD= '{}' -arch=sm_90 in.ptx -o out.cubin", folder, SIMULATOR_PTXAS);
  if (std::system(command.c_str()) != 0) throw Error("cannot compile {}/in.ptx", folder);
  const cubin::MappedFile compiled(folder + "/out.cubin");
  std::filesystem::remove_all(folder);
  return {compiled.bytes().begin(), compiled.bytes().end()};
}

// The API passes no size.
std::vector<std::byte> cubin_at(const std::byte* image) {
  if (is_ptx(image)) return compile(reinterpret_cast<const char*>(image));
  if (std::memcmp(image, ELFMAG, SELFMAG) == 0) {
    const auto* file = reinterpret_cast<const Elf64_Ehdr*>(image);
    size_t size = std::max(file->e_shoff + size_t{file->e_shnum} * file->e_shentsize,
                           file->e_phoff + size_t{file->e_phnum} * file->e_phentsize);
    for (const Elf64_Shdr& section : sections_of(image)) {
      if (section.sh_type == SHT_PROGBITS) size = std::max(size, section.sh_offset + section.sh_size);
    }
    return {image, image + size};
  }
  const auto* header = reinterpret_cast<const FatbinHeader*>(image);
  for (const cubin::PackedCubin& packed : cubin::find_cubins({image, header->header_bytes + header->content_bytes})) {
    if (packed.sm == interpreter::kSm) return cubin::unpack(packed);
  }
  throw Error("the module has no code for sm_90");
}

// As EIATTR_KPARAM_INFO lays them out.
void read_parameters(CUfunc_st& function) {
  constexpr uint8_t kSizedFormat = 4;
  constexpr uint8_t kParameterInfo = 0x17;
  constexpr unsigned kSizeShift = 18;
  struct Record {
    uint8_t format;
    uint8_t attribute;
    uint16_t bytes;
    uint32_t index;
    uint16_t ordinal;
    uint16_t offset;
    uint32_t flags;
  };
  const std::byte* image = function.module->loaded.image().data();
  const auto sections = sections_of(image);
  const auto* names =
      reinterpret_cast<const char*>(image + sections[reinterpret_cast<const Elf64_Ehdr*>(image)->e_shstrndx].sh_offset);
  for (const Elf64_Shdr& section : sections) {
    if (names + section.sh_name != ".nv.info." + function.name) continue;
    for (size_t at = 0; at < section.sh_size;) {
      Record record{};
      std::memcpy(&record, image + section.sh_offset + at, std::min(sizeof record, section.sh_size - at));
      at += offsetof(Record, index) + (record.format == kSizedFormat ? record.bytes : 0);
      if (record.attribute != kParameterInfo) continue;
      function.parameters[record.ordinal] = {.offset = record.offset, .size = record.flags >> kSizeShift};
    }
  }
}

void notify_module(int id, CUmodule module) {
  Sanitizer_ResourceModuleData data{};
  data.context = Machine::get().context;
  data.module = module;
  data.cubinSize = module->loaded.image().size();
  data.pCubin = reinterpret_cast<const char*>(module->loaded.image().data());
  notify(SANITIZER_CB_DOMAIN_RESOURCE, id, &data);
}

}  // namespace

// As on a GPU, loading and unloading wait for every running kernel.
CUresult cuModuleLoadData(CUmodule* module, const void* image) try {
  Machine& machine = Machine::get();
  auto held = machine.lock();
  if (const CUresult error = machine.wait_for_all(held)) return error;
  *module = new CUmod_st{{machine.device, cubin_at(static_cast<const std::byte*>(image))}};
  machine.modules.insert(*module);
  held.unlock();
  notify_module(SANITIZER_CBID_RESOURCE_MODULE_LOADED, *module);
  return CUDA_SUCCESS;
} catch (const Error& error) {
  std::fprintf(stderr, "simulator: %s\n", error.what());
  return CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return cuModuleLoadData(module, cubin::MappedFile(path).bytes().data());
}

CUresult cuModuleUnload(CUmodule module) {
  return SIMULATOR_CALL(cuModuleUnload, &module, [&] {
    notify_module(SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING, module);
    Machine& machine = Machine::get();
    auto held = machine.lock();
    machine.wait_for_all(held);
    machine.modules.erase(module);
    module->loaded.unload();
    delete module;
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const auto held = Machine::get().lock();
  const cubin::Cubin& cubin = module->loaded.cubin();
  const auto id = cubin.find(name);
  if (!id) return CUDA_ERROR_NOT_FOUND;
  const auto [entry, is_new] = module->functions.try_emplace(name, CUfunc_st{module, name});
  if (is_new) {
    read_parameters(entry->second);
    const int shared = std::max(module->loaded.shared_bytes(name), kReservedShared) - kReservedShared;
    entry->second.attributes = {{CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kLargestBlock},
                                {CU_FUNC_ATTRIBUTE_NUM_REGS, cubin.function(*id).register_count},
                                {CU_FUNC_ATTRIBUTE_BINARY_VERSION, cubin.sm().number},
                                {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, shared},
                                {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kDefaultShared - shared}};
  }
  return answer(function, &entry->second);
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t*, CUmodule module, const char* name) {
  return SIMULATOR_CALL(cuModuleGetGlobal_v2, &address, [&] {
    const auto found = module->loaded.address_of(name);
    return found ? answer(address, *found) : CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuFuncLoad(CUfunction) { return CUDA_SUCCESS; }
CUresult cuFuncGetName(const char** name, CUfunction function) { return answer(name, function->name.c_str()); }
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) { return answer(module, function->module); }

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t dynamic_bytes) {
  constexpr int kMostBlocks = 32;
  constexpr int kMostThreads = 2048;
  const auto held = Machine::get().lock();
  const size_t bytes = kReservedShared + function->attributes[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] + dynamic_bytes;
  const auto by_memory = static_cast<int>((kLargestShared + kReservedShared) / bytes);
  return answer(blocks, std::min({kMostBlocks, kMostThreads / threads, by_memory}));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t number, size_t* offset, size_t* size) {
  const auto found = function->parameters.find(number);
  if (found == function->parameters.end()) return CUDA_ERROR_INVALID_VALUE;
  *offset = found->second.offset;
  return answer(size, found->second.size);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  const auto held = Machine::get().lock();
  return answer(value, function->attributes[attribute]);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  const struct {
    CUfunction function;
    CUfunction_attribute attribute;
  } call{function, attribute};
  return SIMULATOR_CALL(cuFuncSetAttribute, &call, [&] {
    const auto held = Machine::get().lock();
    const int most_dynamic = kLargestShared - function->attributes[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES];
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value > most_dynamic) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    return answer(&function->attributes[attribute], value);
  });
}
