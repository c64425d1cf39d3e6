#include "tools/repeat/digest_reader.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "settings/settings.h"
#include "support/error.h"

namespace nanscope::repeat {

DigestReader::DigestReader(std::string path) : reader_(std::move(path)) { has_next(); }

bool DigestReader::has_next() {
  while (batch_.empty()) {
    std::optional<records::Record> record = reader_.next();
    if (!record) return false;
    if (auto* process = std::get_if<records::ProcessRecord>(&*record)) process_ = std::move(*process);
    has_exited_ |= std::holds_alternative<records::ExitRecord>(*record);
    const auto* extra = std::get_if<records::ExtraRecord>(&*record);
    if (extra != nullptr && extra->kind == PlaceRecord::kKind) {
      places_.push_back(std::make_shared<const PlaceRecord>(records::unpack<PlaceRecord>(*extra)));
    } else if (extra != nullptr && extra->kind == DigestsRecord::kKind) {
      was_asked_ = true;
      std::ranges::move(records::unpack<DigestsRecord>(*extra).digests, std::back_inserter(batch_));
    }
  }
  return true;
}

std::optional<Operation> DigestReader::next() {
  if (!has_next()) return std::nullopt;
  Digest digest = std::move(batch_.front());
  batch_.pop_front();
  if (digest.place >= places_.size()) throw Error("'{}' is damaged: a digest has no place", reader_.path());
  return Operation{places_[digest.place], std::move(digest)};
}

std::vector<DigestReader> open_run(const std::string& folder) {
  std::error_code error;
  std::vector<DigestReader> readers;
  std::set<std::string> runs;
  bool was_asked = false;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().extension() != records::kFileExtension) continue;
    DigestReader reader(entry.path());
    was_asked |= reader.was_asked_to_digest();
    if (!reader.has_digests() && (reader.has_exited() || !reader.was_asked_to_digest())) continue;
    // A launcher may start one `nanscope run` for each rank.
    if (reader.process().rank.empty()) runs.insert(settings_from(reader.process().settings).run);
    readers.push_back(std::move(reader));
  }
  if (error) throw Error("cannot read '{}': {}", folder, error.message());
  if (!was_asked) throw Error("'{}' holds no digests: make some with `nanscope run --digest --out DIR`", folder);
  if (runs.size() > 1) throw Error("'{}' holds {} runs: give each a folder of its own", folder, runs.size());
  std::ranges::sort(readers, {}, [](const DigestReader& reader) {
    const records::ProcessRecord& process = reader.process();
    return std::tuple(process.node, process.rank.size(), process.rank, process.start_ns);
  });
  return readers;
}

}  // namespace nanscope::repeat
