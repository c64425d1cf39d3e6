#include "tools/trace/output/folder_writer.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <optional>
#include <set>

#include <fmt/ranges.h>

#include "support/files.h"
#include "support/names.h"
#include "support/phrases.h"
#include "tools/trace/output/xz_file.h"

namespace nanscope::trace {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStatistics = "stats.csv";
constexpr const char* kGroupedList = "kernelslist.g";
constexpr const char* kRawList = "kernelslist";
constexpr std::string_view kStatisticsHeader =
    "kernel id, kernel mangled name, grid_dimX, grid_dimY, grid_dimZ, #blocks, block_dimX, block_dimY, block_dimZ, "
    "#threads, total_insts, total_reported_insts\n";
constexpr size_t kMostUnendedNamed = 5;

TracedLaunch describe(const SpoolReader& spool, const SpooledLaunch& spooled, const std::string& kernel) {
  return {.process = fs::path(spool.path()).filename(),
          .number = spooled.launch.number,
          .kernel = kernel,
          .instructions = spooled.progress.instructions,
          .ended = spooled.progress.ended};
}

// A file for each launch in one form, and for Accel-Sim the list of them.
struct Series {
  std::string suffix;
  std::function<std::unique_ptr<Form>(const Listing&)> make_form;
  std::unique_ptr<OutputFile> list;
  std::unique_ptr<Form> form;
};

class ProcessWriter {
 public:
  ProcessWriter(const FolderOptions& options, const fs::path& folder)
      : options_(options), folder_(folder), statistics_(folder / kStatistics) {
    statistics_.write(kStatisticsHeader);
    if (options.request.product == Product::Text) {
      series_.push_back({.suffix = ".txt", .make_form = make_text_form});
      return;
    }
    add_accel_sim_series(".traceg", kGroupedList, false);
    if (options.raw_too) add_accel_sim_series(".trace", kRawList, true);
  }

  void write(SpoolReader& spool, std::vector<TracedLaunch>& launches) {
    for (const auto& event : spool.events()) {
      if (const auto* launch = std::get_if<SpooledLaunch>(&event)) {
        launches.push_back(write(spool, *launch));
        continue;
      }
      const Copy& copy = std::get<Copy>(event);
      for (const Series& series : series_) {
        if (series.list) series.list->write(fmt::format("MemcpyHtoD,{:#018x},{}\n", copy.address, copy.bytes));
      }
    }
  }

  void close() {
    statistics_.close();
    for (const Series& series : series_) {
      if (series.list) series.list->close();
    }
  }

 private:
  void add_accel_sim_series(const std::string& suffix, std::string_view list, bool raw) {
    AccelSimOptions form = options_.accel_sim;
    form.raw = raw;
    series_.push_back({.suffix = options_.xz ? suffix + ".xz" : suffix,
                       .make_form = [form](const Listing& listing) { return make_accel_sim_form(listing, form); },
                       .list = std::make_unique<OutputFile>(folder_ / list)});
  }

  TracedLaunch write(SpoolReader& spool, const SpooledLaunch& spooled) {
    const Launch& launch = spooled.launch;
    if (std::exchange(kernel_, launch.kernel) != launch.kernel) {
      listing_ = spool.listing(launch.kernel);
      for (Series& series : series_) series.form = series.make_form(listing_);
    }
    TracedLaunch traced = describe(spool, spooled, listing_.name());
    for (const Series& series : series_) {
      const std::string name = fmt::format("kernel-{}{}", launch.number, series.suffix);
      const auto out = options_.xz ? open_xz_file(folder_ / name) : std::make_unique<OutputFile>(folder_ / name);
      write_launch(spool, spooled, listing_, *series.form, *out);
      out->close();
      if (traced.file.empty()) traced.file = folder_ / name;
      // The simulator would wait for ever at a barrier that some warps never reach.
      if (series.list && traced.ended) series.list->write(name + "\n");
    }
    statistics_.write(fmt::format("{}, {}, {}, {}, {}, {}, {}, {}\n", launch.number, listing_.name(),
                                  fmt::join(launch.blocks, ", "), launch.block_count(), fmt::join(launch.threads, ", "),
                                  launch.threads_in_block(), traced.instructions, traced.instructions));
    return traced;
  }

  const FolderOptions& options_;
  fs::path folder_;
  OutputFile statistics_;
  std::optional<uint32_t> kernel_;  // Only the latest is kept: a program can have thousands.
  Listing listing_;
  std::vector<Series> series_;
};

void count(SpoolReader& spool, Written& written) {
  struct Sum {
    std::string name;
    std::vector<SiteCount> sites;
  };
  std::map<uint32_t, Sum> kernels;
  for (const auto& event : spool.events()) {
    const auto* spooled = std::get_if<SpooledLaunch>(&event);
    if (spooled == nullptr) continue;
    const auto [found, is_new] = kernels.try_emplace(spooled->launch.kernel);
    Sum& sum = found->second;
    if (is_new) {
      const Listing listing = spool.listing(found->first);
      sum = {listing.name(), std::vector<SiteCount>(listing.sites.size())};
    }
    for (const SiteCount& more : spool.counts(*spooled)) {
      SiteCount& site = sum.sites.at(more.site);
      site = {more.site, site.executions + more.executions, site.active_lanes + more.active_lanes,
              site.guarded_lanes + more.guarded_lanes};
    }
    ++written.counts[sum.name].launches;
    written.launches.push_back(describe(spool, *spooled, sum.name));
  }
  for (auto& [kernel, sum] : kernels) {
    std::erase_if(sum.sites, [](const SiteCount& site) { return site.executions == 0; });
    written.counts[sum.name].add(spool.listing(kernel), sum.sites);
  }
}

void write_all(const FolderOptions& options, Written& written) {
  std::vector<std::string> spools;
  for (const fs::directory_entry& entry : fs::directory_iterator(options.request.spool_folder)) {
    if (SpoolReader(entry.path()).has_launches()) spools.push_back(entry.path());
  }
  std::ranges::sort(spools);
  const bool only_counts = options.request.product == Product::Counts;
  for (const std::string& path : spools) {
    SpoolReader spool(path);
    if (only_counts) {
      count(spool, written);
      continue;
    }
    fs::path folder = options.folder;
    if (spools.size() > 1) fs::create_directory(folder /= fs::path(path).filename());
    ProcessWriter writer(options, folder);
    writer.write(spool, written.launches);
    writer.close();
    fs::remove(path);  // The disk may need the room.
  }

  if (only_counts && !options.folder.empty()) {
    OutputFile out(fs::path(options.folder) / "counts.txt");
    out.write(counts_text(written.counts, std::numeric_limits<size_t>::max()));
    out.close();
  } else if (!only_counts && spools.size() > 1) {
    // An earlier run's lists must not pass for this one's.
    for (const char* list : {kStatistics, kGroupedList, kRawList}) fs::remove(fs::path(options.folder) / list);
  }
}

void name_unended_launches(Written& written) {
  size_t unended = 0;
  for (const TracedLaunch& launch : written.launches) {
    if (launch.ended || ++unended > kMostUnendedNamed) continue;
    written.problems.push_back(
        fmt::format("the trace of launch {} ({}) is incomplete{}: it failed, or still ran when its process ended",
                    launch.number, short_name(demangle(launch.kernel)),
                    written.product == Product::AccelSim ? ", and is left out of kernelslist.g" : ""));
  }
  if (unended > kMostUnendedNamed) {
    written.problems.push_back(
        fmt::format("the traces of {} more launches are incomplete", unended - kMostUnendedNamed));
  }
}

void count_earlier_traces(Written& written) {
  std::set<fs::path> stems;
  // kernel-2.traceg.xz and kernel-2.trace are of one launch.
  const auto stem_of = [](const fs::path& file) { return file.parent_path() / file.stem().stem(); };
  for (const TracedLaunch& launch : written.launches) stems.insert(stem_of(launch.file));
  size_t earlier = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(written.folder)) {
    earlier += entry.path().filename().string().starts_with("kernel-") && !stems.contains(stem_of(entry)) ? 1 : 0;
  }
  if (earlier == 0) return;
  written.notices.push_back(fmt::format("{} also holds {} that this run did not write", short_path(written.folder),
                                        counted(earlier, "trace file")));
}

}  // namespace

Written write_folder(const FolderOptions& options) {
  Written written{.product = options.request.product, .folder = options.folder};
  write_all(options, written);
  name_unended_launches(written);
  if (written.product != Product::Counts) count_earlier_traces(written);
  return written;
}

}  // namespace nanscope::trace
