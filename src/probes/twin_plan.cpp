#include "probes/twin_plan.h"

#include <algorithm>

#include "arithmetic/semantics.h"
#include "probes/add_on.h"
#include "probes/codegen/relocated_operand.h"
#include "probes/describe_sites.h"
#include "probes/exceptions/alike_sites.h"
#include "probes/exceptions/exception_probe.h"
#include "probes/pointer_dispatch.h"
#include "records/channel.h"
#include "records/missed_calls.h"
#include "rewrite/constant_data.h"
#include "rewrite/control_flow.h"
#include "rewrite/verifier.h"
#include "support/error.h"

namespace nanscope::probes {
namespace {

// Whether a call through a pointer can run that the dispatch can take over, or else one that it cannot.
bool has_pointer_call(const rewrite::Program& program, bool dispatched) {
  return std::ranges::any_of(program.calls, [&](const rewrite::Call& call) {
    return rewrite::runs_through_pointer(program, call) &&
           rewrite::called_pointer(program, call.instruction).has_value() == dispatched;
  });
}

std::vector<std::string> find_gaps(const rewrite::Program& program) {
  std::vector<std::string> gaps;
  if (has_pointer_call(program, false)) {
    gaps.emplace_back("it calls a function through a pointer, and that function runs unchecked");
  }
  if (std::ranges::any_of(program.sections, [](const auto& section) { return section.function.launches_kernels; })) {
    gaps.emplace_back("it launches kernels from the device, and those run unchecked");
  }
  return gaps;
}

rewrite::ProbeReads reads_of(const rewrite::Program& program, const std::vector<Site>& sites) {
  rewrite::ProbeReads reads;
  for (const Site& site : sites) {
    const sass::RegisterSet more = registers_of(site) - program.instructions[site.instruction].reads;
    if (!more.empty()) reads[site.instruction] |= more;
  }
  return reads;
}

}  // namespace

size_t site_counter_bytes(uint32_t sites) {
  return size_t{sites} * records::kExceptionClasses * sizeof(records::SiteCounter);
}

uint32_t word_of_groups(uint32_t sites) { return sites / records::PublishedSites::kSites + 1; }

struct TwinPlan::Analysis {
  const cubin::Cubin& cubin;
  Options options;
  arithmetic::Sites sites;
  std::vector<std::shared_ptr<AddOn>> add_ons;
  std::vector<std::string> gaps;
  bool calls_through_pointers = false;
  bool reads_constant_data = false;
  bool redirects_constant_address = false;
  std::optional<rewrite::Analysis> code;
};

TwinPlan::TwinPlan(const cubin::Cubin& cubin, cubin::FunctionId kernel, const Options& options,
                   std::vector<std::shared_ptr<AddOn>> add_ons)
    : analysis_(new Analysis{.cubin = cubin, .options = options}) {
  Analysis& plan = *analysis_;
  const rewrite::CalleeChoice choice =
      rewrite::choose_pointer_callees(cubin, kernel, options.known_callees, options.callee_budget_bytes);
  rewrite::Program program = rewrite::read_program(cubin, kernel, choice.callees);
  plan.gaps = find_gaps(program);
  plan.calls_through_pointers = has_pointer_call(program, true);
  if (plan.calls_through_pointers && choice.left_out != 0 && !options.reads_missed_calls) {
    plan.gaps.emplace_back("its pointers reach too much code to rewrite at once, so a run adds what it calls");
  }
  if (plan.calls_through_pointers && options.flooded_sites) throw Error("a flood twin cannot call through pointers");
  plan.reads_constant_data = rewrite::reads_constant_data(program);
  plan.redirects_constant_address = rewrite::takes_constant_address(program) && !cubin.constant_symbols().empty();
  if (plan.redirects_constant_address)
    rewrite::redirect_constant_address(program, cubin::appended_constant_offset(cubin));
  if (options.check_exceptions) {
    plan.sites = arithmetic::find_sites(
        program, {.subnormals = options.subnormals, .memory = options.memory, .flow = options.flow});
    if (plan.sites.has_unwatched_products)
      plan.gaps.emplace_back("the results of its matrix multiplies in tensor memory cannot all be watched");
    if (plan.sites.sites.empty() && std::ranges::any_of(program.instructions, arithmetic::reduces_floats_in_memory))
      plan.gaps.emplace_back("its only floating-point work is a bulk or multicast reduction, which cannot be watched");
  }
  const auto is_constant = [](const Value& value) { return value.operand.kind == sass::OperandKind::Constant; };
  for (const Site& site : plan.sites.sites) {
    if (std::ranges::any_of(site.arguments, is_constant)) refuse_relocated_operand(program, site.instruction);
  }
  rewrite::ProbeReads reads = reads_of(program, plan.sites.sites);
  for (std::shared_ptr<AddOn>& add_on : add_ons) {
    if (add_on->plan(program, reads)) plan.add_ons.push_back(std::move(add_on));
  }
  plan.code.emplace(std::move(program), std::move(reads));
}

TwinPlan::TwinPlan(TwinPlan&&) noexcept = default;
TwinPlan& TwinPlan::operator=(TwinPlan&&) noexcept = default;
TwinPlan::~TwinPlan() = default;

const Options& TwinPlan::options() const { return analysis_->options; }

bool TwinPlan::inserts_anything() const { return site_count() != 0 || !add_ons().empty() || calls_through_pointers(); }

const std::vector<std::shared_ptr<AddOn>>& TwinPlan::add_ons() const { return analysis_->add_ons; }

// Other add-ons need not expect to be written twice.
uint32_t TwinPlan::wanted_shared_bytes() const {
  return add_ons().size() == 1 ? add_ons().front()->wanted_shared_bytes() : 0;
}

const rewrite::Program& TwinPlan::program() const { return analysis_->code.value().program(); }

uint32_t TwinPlan::site_count() const { return static_cast<uint32_t>(analysis_->sites.sites.size()); }

size_t TwinPlan::counter_bytes() const {
  if (analysis_->options.flooded_sites)
    return site_counter_bytes(site_count()) + (word_of_groups(site_count()) + 1) * sizeof(records::PublishedSites);
  return site_counter_bytes(site_count()) + (calls_through_pointers() ? sizeof(records::MissedCallState) : 0);
}

bool TwinPlan::calls_through_pointers() const { return analysis_->calls_through_pointers; }

const std::vector<std::string>& TwinPlan::gaps() const { return analysis_->gaps; }

bool TwinPlan::reads_constant_data() const { return analysis_->reads_constant_data; }

records::KernelRecord TwinPlan::describe(const cubin::LineTable& lines, uint32_t first_site) const {
  records::KernelRecord kernel =
      make_site_table(analysis_->code.value().program(), analysis_->sites, lines, first_site);
  kernel.chain_ends = analysis_->options.chain_ends;
  const Watch watch = watch_for(analysis_->sites, analysis_->options);
  for (uint32_t number = 0; number < site_count(); ++number) {
    const Site& site = analysis_->sites.sites[number];
    if (is_flooded(site, watch) && !follows_fate(site.role)) kernel.flooded_starts.push_back(number);
  }
  return kernel;
}

std::shared_ptr<const records::SiteGroups> TwinPlan::group_sites(const records::KernelRecord& table) const {
  const Watch watch = watch_for(analysis_->sites, analysis_->options);
  std::set<uint32_t> candidates = analysis_->options.sites_with_nans;
  std::erase_if(candidates, [&](uint32_t number) {
    const Site& site = analysis_->sites.sites.at(number);
    return site.role == arithmetic::Role::Birth || !is_flooded(site, watch);
  });
  // The first is the warp flag.
  rewrite::SpareUniforms uniforms = analysis_->code.value().spare_uniforms();
  if (candidates.empty() || !uniforms.take() || !uniforms.take()) return nullptr;
  return std::make_shared<records::SiteGroups>(group_alike_sites(table, footprint(), candidates));
}

const arithmetic::Footprint& TwinPlan::footprint() const { return analysis_->sites.footprint; }

records::KernelRecord TwinPlan::describe_stores(const cubin::LineTable& lines) const {
  arithmetic::Sites stores;
  for (const arithmetic::Footprint::Store& store : footprint().stores) {
    stores.sites.push_back({.role = arithmetic::Role::Store, .shown = store.instruction});
  }
  return make_site_table(program(), stores, lines, 0);
}

std::vector<std::byte> TwinPlan::build_twin(const Bindings& bindings) const {
  const Analysis& plan = *analysis_;
  const rewrite::Analysis& code = plan.code.value();
  rewrite::Probe nothing;
  rewrite::SpareUniforms uniforms = code.spare_uniforms();
  ExceptionProbe exceptions(code, uniforms, plan.sites, plan.options, bindings);
  rewrite::Probe& probe = site_count() == 0 ? nothing : exceptions;

  std::vector<rewrite::Observer*> observers;
  for (const std::shared_ptr<AddOn>& add_on : plan.add_ons) {
    add_on->use_wanted_shared_memory(bindings.has_wanted_shared_memory);
    add_on->take_uniforms(uniforms);
    observers.push_back(add_on.get());
  }
  exceptions.add_observer(observers);
  PointerDispatch dispatch(bindings, bindings.counters + site_counter_bytes(site_count()));
  if (plan.calls_through_pointers) observers.push_back(&dispatch);

  const std::vector<rewrite::Listing> listings = rewrite::rewrite(code, probe, observers);
  if (plan.options.verify) rewrite::verify(code, listings);
  cubin::RewrittenKernel kernel = rewrite::to_kernel(code, probe, listings, observers);
  if (plan.redirects_constant_address) {
    if (!bindings.constant_bank) throw Error("it takes the address of __constant__ data that the driver does not name");
    kernel.appended_constant = bindings.constant_bank;
  }
  return cubin::write_twin(plan.cubin, kernel, bindings.original);
}

}  // namespace nanscope::probes
