#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace nanscope::findings {

// The source files that findings name, each read once.
class SourceFiles {
 public:
  // From 1, with spaces for tabs and none at the end. Null if the file is not here, or has no such line.
  const std::string* line(const std::string& path, uint32_t number);

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace nanscope::findings
