#pragma once

#include "arithmetic/sites/sites.h"
#include "cubin/line_table.h"
#include "records/site_table.h"

namespace nanscope::probes {

records::KernelRecord make_site_table(const rewrite::Program& program, const arithmetic::Sites& sites,
                                      const cubin::LineTable& lines, uint32_t first_site);

}  // namespace nanscope::probes
