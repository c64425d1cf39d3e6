// A test cubin, and the sites of its kernels.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "arithmetic/sites/sites.h"
#include "cubin/fatbin.h"

namespace nanscope::arithmetic {

inline std::string cubin_path(const std::string& build) {
  return NANSCOPE_TEST_CUBINS "/arithmetic_" + build + ".cubin";
}

class Compiled {
 public:
  // `build` is such as "values.sm_90".
  Compiled(const std::string& build, const std::string& kernel, const SiteOptions& options = {})
      : file_(cubin_path(build)),
        cubin_(file_.bytes()),
        program_(rewrite::read_program(cubin_, cubin_.find(kernel).value())),
        found_(find_sites(program_, options)) {}

  const cubin::Cubin& cubin() const { return cubin_; }
  const rewrite::Program& program() const { return program_; }
  const Sites& found() const { return found_; }
  const Site& operator[](uint32_t site) const { return found_.sites.at(site); }

  std::vector<uint32_t> with(Role role) const {
    std::vector<uint32_t> numbers;
    for (uint32_t site = 0; site < found_.sites.size(); ++site) {
      if (found_.sites[site].role == role) numbers.push_back(site);
    }
    return numbers;
  }

  template <class Field>
  std::vector<Field> each(Role role, Field Site::*field) const {
    std::vector<Field> fields;
    for (const uint32_t site : with(role)) fields.push_back(found_.sites[site].*field);
    return fields;
  }

  // Along a path that does not go through `avoided`.
  bool flows(uint32_t from, uint32_t to, uint32_t avoided = UINT32_MAX) const {
    std::vector<uint32_t> reached{from};
    for (size_t next = 0; next < reached.size(); ++next) {
      for (const uint32_t node : found_.flow.successors.at(reached[next])) {
        if (node == to) return true;
        if (node != avoided && std::ranges::count(reached, node) == 0) reached.push_back(node);
      }
    }
    return false;
  }

 private:
  cubin::MappedFile file_;
  cubin::Cubin cubin_;
  rewrite::Program program_;
  Sites found_;
};

}  // namespace nanscope::arithmetic
