// The source lines that an audit charges instructions to.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cubin/line_table.h"
#include "rewrite/program.h"
#include "tools/audit/records.h"

namespace nanscope::audit {

class Places {
 public:
  Places(const rewrite::Program& program, const cubin::LineTable& lines);

  // The innermost line in the user's code, else the innermost of all, as a number. 0 if there is none.
  uint32_t number_at(rewrite::Index index);
  const AuditPlace& at(rewrite::Index index) { return known_[number_at(index)].place; }
  // A debug build inlines nothing, so an instruction in a toolkit's function stands for each of the user's calls.
  std::vector<AuditPlace> charged_for(rewrite::Index index);

 private:
  struct Known {
    AuditPlace place;
    bool is_users = false;
  };

  bool is_users(const std::string& file);

  const rewrite::Program& program_;
  const cubin::LineTable& lines_;
  std::vector<std::vector<rewrite::Index>> calls_;  // Of each procedure.
  std::vector<size_t> owners_;                      // The procedure of each block.
  std::vector<uint32_t> numbers_;                   // By instruction, once asked for.
  std::vector<Known> known_;
  std::map<AuditPlace, uint32_t> positions_;
  std::map<std::string, bool> users_files_;
};

}  // namespace nanscope::audit
