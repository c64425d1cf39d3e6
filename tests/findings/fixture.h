#pragma once

#include <gmock/gmock.h>

#include "findings/reporter.h"
#include "records/recording.h"
#include "records/scratch.h"

namespace nanscope::test {

// One imagined process that checks every kind.
class Diagnosis : public testing::Test {
 protected:
  findings::Report diagnose(findings::ReportOptions options = {}) const {
    findings::Reporter reporter(scratch.path, std::move(options));
    reporter.read_to_end();
    return reporter.report();
  }

  // Each finding as "severity kind origin fate :line".
  std::vector<std::string> briefs(findings::ReportOptions options = {}) const {
    std::vector<std::string> all;
    for (const findings::Finding& f : diagnose(std::move(options)).findings) {
      std::string brief;
      for (const auto word : {name_of(f.severity), name_of(f.kind), name_of(f.origin), name_of(f.fate)}) {
        brief.append(word).append(" ");
      }
      all.push_back(brief + ":" + std::to_string(f.place.source.line));
    }
    return all;
  }

  findings::Finding first() const { return diagnose().findings.at(0); }

  Scratch scratch;
  Recording run{Settings{.directory = scratch.path, .checks = {.subnormal = true}, .flow = true}};
  KernelSketch k{"first", 0};
  KernelSketch later{"second", 1000};
};

}  // namespace nanscope::test
