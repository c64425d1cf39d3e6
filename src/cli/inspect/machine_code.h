// The machine code in a file, or in every file under a folder, with what ptxas makes of the PTX that has none.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/inspect/inspect.h"
#include "cubin/fatbin.h"

namespace nanscope::cli {

struct FoundCubin {
  cubin::PackedCubin packed;
  std::string file;  // Empty unless it was found under a folder.
};

class MachineCode {
 public:
  // Throws Error if nothing can be read.
  explicit MachineCode(const InspectOptions& options);

  const std::vector<FoundCubin>& cubins() const { return cubins_; }
  // What could not be read or compiled.
  const std::vector<std::string>& failures() const { return failures_; }
  // What becomes machine code only when it is linked.
  const std::vector<std::string>& unlinked() const { return unlinked_; }

 private:
  void add_folder(const std::filesystem::path& folder);
  void add_file(const std::string& path, const std::string& label);
  void add_fatbins(std::span<const std::byte> bytes, const std::string& label);
  void add_ptx(std::string_view ptx, const std::string& label);

  const InspectOptions& options_;
  std::deque<cubin::MappedFile> files_;
  std::deque<std::vector<std::byte>> compiled_;
  std::vector<FoundCubin> cubins_;
  std::vector<std::string> failures_;
  std::vector<std::string> unlinked_;
};

// "the cubin at offset 0x40", and its file if it has one.
std::string place_of(const FoundCubin& found);

}  // namespace nanscope::cli
