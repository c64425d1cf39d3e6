#include "cli/inspect/machine_code.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "cli/inspect/ptx.h"
#include "support/error.h"
#include "support/phrases.h"

namespace nanscope::cli {
namespace {

namespace fs = std::filesystem;

std::string of_file(const std::string& label) { return label.empty() ? "" : fmt::format(" of '{}'", label); }

// A program or a library keeps its LTO code beside the machine code that the linker made of it.
bool is_linked_host_file(std::span<const std::byte> bytes) {
  Elf64_Ehdr header{};
  if (bytes.size() < sizeof(header)) return false;
  std::memcpy(&header, bytes.data(), sizeof(header));
  return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type != ET_REL;
}

// As in Triton's cache, and after `nvcc --keep`.
bool is_ptx_beside_its_cubin(const fs::path& path) {
  return path.extension() == ".ptx" && fs::is_regular_file(fs::path(path).replace_extension(".cubin"));
}

// In order of name, and each once however many links lead to it. A link to a folder is not followed.
std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && !is_ptx_beside_its_cubin(entry.path())) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  std::set<fs::path> seen;
  std::erase_if(files, [&](const fs::path& file) { return !seen.insert(fs::canonical(file)).second; });
  return files;
}

}  // namespace

MachineCode::MachineCode(const InspectOptions& options) : options_(options) {
  std::error_code unreadable;  // Opening it as a file gives the better message.
  if (fs::is_directory(options.file, unreadable)) {
    add_folder(options.file);
  } else {
    add_file(options.file, "");
  }
  if (!cubins_.empty()) return;
  if (!failures_.empty()) throw Error("'{}', {}", options.file, failures_.front());
  if (!unlinked_.empty()) throw Error("'{}' holds no GPU machine code: {}", options.file, unlinked_.front());
}

void MachineCode::add_folder(const fs::path& folder) {
  std::vector<fs::path> paths;
  try {
    paths = files_under(folder);
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot read all of '{}': {}", folder.string(), error.code().message());
  }
  for (const fs::path& path : paths) {
    const size_t cubins_before = cubins_.size();
    const size_t files_before = files_.size();
    try {
      add_file(path, path);
    } catch (const Error& error) {
      failures_.emplace_back(error.what());
    }
    // A process may map only so many files.
    if (cubins_.size() == cubins_before && files_.size() > files_before) files_.pop_back();
  }
}

void MachineCode::add_file(const std::string& path, const std::string& label) {
  const std::span<const std::byte> bytes = files_.emplace_back(path).bytes();
  try {
    if (const auto ptx = as_ptx(bytes)) return add_ptx(*ptx, label);
    add_fatbins(bytes, label);
  } catch (const Error& error) {
    throw Error("'{}': {}", path, error.what());
  }
}

void MachineCode::add_fatbins(std::span<const std::byte> bytes, const std::string& label) {
  const cubin::DeviceCode code = cubin::find_device_code(bytes);
  for (const cubin::PackedCubin& packed : code.cubins) cubins_.push_back({packed, label});
  for (const cubin::UnknownEntry& entry : code.unknown) {
    failures_.push_back(
        fmt::format("the fatbin entry at offset {:#x}{} is of kind {:#x}, which this nanscope cannot read",
                    entry.file_offset, of_file(label), entry.kind));
  }
  if (code.unlinked_modules != 0 && !is_linked_host_file(bytes)) {
    unlinked_.push_back(fmt::format("the code of {}{} is compiled only when linked, so inspect what it is linked into",
                                    counted(code.unlinked_modules, "module"), of_file(label)));
  }
  if (!options_.audits()) return;
  for (const cubin::PackedCubin& packed : code.lone_ptx) {
    try {
      const std::vector<std::byte> text = cubin::unpack(packed);
      const auto ptx = as_ptx(text);
      if (!ptx) throw Error("its PTX is damaged");
      add_ptx(*ptx, label);
    } catch (const Error& error) {
      failures_.push_back(
          fmt::format("the module at offset {:#x}{}: {}", packed.file_offset, of_file(label), error.what()));
    }
  }
}

void MachineCode::add_ptx(std::string_view ptx, const std::string& label) {
  for (const cubin::PackedCubin& packed : cubin::find_cubins(compiled_.emplace_back(compile_ptx(ptx, options_.sm)))) {
    cubins_.push_back({packed, label});
  }
}

std::string place_of(const FoundCubin& found) {
  return fmt::format("the cubin at offset {:#x}{}", found.packed.file_offset, of_file(found.file));
}

}  // namespace nanscope::cli
