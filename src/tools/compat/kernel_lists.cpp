#include "tools/compat/kernel_lists.h"

#include <unistd.h>

#include <utility>

#include "support/files.h"
#include "support/names.h"
#include "support/text_file.h"

namespace nanscope::compat {

// The search starts at the second character, or a kernel in "(anonymous namespace)" would have no name at all.
KernelName::KernelName(const std::string& mangled)
    : signature(demangle(mangled)), short_name(signature.substr(0, signature.find_first_of("<(", 1))) {}

KernelList::KernelList(std::string path) : file(std::move(path)), missing(access(file.c_str(), F_OK) != 0) {
  if (missing) return;
  for (TextLine& line : text_lines(read_small_file(file, "the kernel list"))) names.insert(std::move(line.text));
}

}  // namespace nanscope::compat
