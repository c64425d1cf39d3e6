// Which kernels to instrument, by their short names.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace nanscope::compat {

struct KernelName {
  explicit KernelName(const std::string& mangled);

  std::string signature;
  std::string short_name;  // Up to the first < or (. A template's starts with its return type.
};

struct KernelList {
  // Throws Error if the file is there and cannot be read.
  explicit KernelList(std::string path);

  std::string file;
  bool missing = false;
  std::set<std::string, std::less<>> names;
};

struct KernelLists {
  KernelList only;  // Unless it is empty, the other list does not count.
  KernelList skipped;

  bool admit(std::string_view short_name) const {
    return only.names.empty() ? !skipped.names.contains(short_name) : only.names.contains(short_name);
  }
};

}  // namespace nanscope::compat
