#include "cli/trace_folder.h"

#include <filesystem>
#include <string>
#include <string_view>

#include "cli/report_files.h"
#include "support/error.h"
#include "support/names.h"

namespace nanscope::cli {
namespace {

using trace::Product;

constexpr size_t kHeaderBytes = size_t{1} << 16U;  // A trace's header holds its kernel's name.

bool may_write(const trace::FolderOptions& options, std::string_view name) {
  const Product product = options.request.product;
  if (product == Product::Counts) return name == "counts.txt";
  if (name == "stats.csv" || name == "kernelslist" || name == "kernelslist.g") return true;
  constexpr std::string_view kStart = "kernel-";
  const size_t end = name.find_first_not_of("0123456789", kStart.size());
  if (!name.starts_with(kStart) || end == kStart.size() || end == std::string_view::npos) return false;
  const std::string_view suffix = name.substr(end);
  if (product == Product::Text) return suffix == ".txt";
  const std::string packing = options.xz ? ".xz" : "";
  return suffix == ".traceg" + packing || (options.raw_too && suffix == ".trace" + packing);
}

bool is_own(std::string_view name, std::string_view start) {
  if (start.empty()) return true;
  if (name == "counts.txt") return start.starts_with("nanscope: ");
  if (name == "stats.csv") return start.starts_with("kernel id, kernel mangled name, ");
  if (name.starts_with("kernelslist")) return start.starts_with("kernel-") || start.starts_with("MemcpyHtoD,");
  if (name.ends_with(".txt")) return start.starts_with("# launch ");
  if (name.ends_with(".xz")) return start.starts_with("\3757zXZ");
  return matches("-kernel name = *\n-nvbit version = nanscope-*", start);
}

}  // namespace

void require_only_own_traces(const trace::FolderOptions& options) {
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(options.folder)) {
    const std::string name = entry.path().filename();
    if (!may_write(options, name) || is_stream(entry.path()) || is_own(name, first_bytes(entry.path(), kHeaderBytes)))
      continue;
    throw Error("the trace would overwrite '{}', which nanscope did not write: name another folder with --out",
                entry.path().string());
  }
}

}  // namespace nanscope::cli
