// The page is fixed (see page/), and draws itself from one block of JSON: the report, and what only this machine
// knows, such as the source around each finding. No text from outside is ever part of its markup.
#include "report/html.h"

#include <map>
#include <string_view>

#include <nlohmann/json.hpp>

#include "findings/source/source_files.h"
#include "findings/source/user_code.h"
#include "report/json.h"
#include "report/page/page.h"
#include "report/text.h"
#include "support/names.h"
#include "support/phrases.h"

namespace nanscope::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr uint32_t kLinesAround = 4;

// Lists of pairs, which the page makes into maps: a name such as __proto__ cannot be an object's key.
class Appendix {
 public:
  // Stacks repeat, and a framework's are long: the finding keeps only their numbers.
  void take(Json& finding) {
    add_place(finding, kLinesAround);
    for (const char* name : {"source", "library_frame"}) {
      if (finding[name].is_object()) add_place(finding[name], 0);
    }
    for (const char* list : {"story", "flow", "chain", "other_lines"}) {
      for (const Json& place : finding[list]) add_place(place, 0);
    }
    for (const char* name : {"device_stack", "host_stack", "forward_stack", "capture_stack"}) {
      Json& stack = finding[name];
      const auto [entry, is_new] = stack_numbers_.try_emplace(stack, stacks_.size());
      if (is_new) {
        for (const Json& frame : stack) add_place(frame, 0, Quote::OnlyUsers);
        stacks_.push_back(std::move(stack));
      }
      stack = entry->second;
    }
  }

  // For every "file", "kernel" and "function" anywhere in a section, whatever its shape.
  void take_names(const Json& tree) {
    if (tree.is_object()) add_place(tree, 0);
    if (!tree.is_structured()) return;
    for (const Json& child : tree) take_names(child);
  }

  void add_to(Json& data) && {
    data["stacks"] = std::move(stacks_);
    data["names"] = Json::array();
    for (const auto& [name, brief] : names_) data["names"].push_back(Json::array({name, brief}));
    data["files"] = Json::array();
    for (const auto& [path, lines] : files_) {
      Json file;
      file["name"] = short_path(path);
      file["own"] = findings::is_users_source(path);
      file["lines"] = lines;
      data["files"].push_back(Json::array({path, std::move(file)}));
    }
  }

 private:
  enum class Quote : uint8_t { Any, OnlyUsers };

  static const std::string* text_at(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found == object.end() ? nullptr : found->get_ptr<const std::string*>();
  }

  void add_place(const Json& place, uint32_t around, Quote quote = Quote::Any) {
    for (const char* key : {"kernel", "function"}) {
      const std::string* name = text_at(place, key);
      if (name != nullptr && !names_.contains(*name)) names_[*name] = short_name(*name);
    }
    const std::string* path = text_at(place, "file");
    if (path == nullptr) return;
    auto& lines = files_[*path];
    const auto line = place.find("line");
    if (line == place.end() || !line->is_number() || (quote == Quote::OnlyUsers && !findings::is_users_source(*path)))
      return;
    const uint64_t middle = *line;
    for (uint64_t number = middle - std::min<uint64_t>(middle, around); number <= middle + around; ++number) {
      if (const std::string* text = sources_.line(*path, number)) lines.try_emplace(number, *text);
    }
  }

  findings::SourceFiles sources_;
  std::map<std::string, std::map<uint32_t, std::string>> files_;
  std::map<std::string, std::string> names_;
  std::map<Json, size_t> stack_numbers_;
  Json stacks_ = Json::array();
};

// A script element ends at "</script", and changes its rules at "<!--". In JSON, '<' can only be inside a string.
std::string script_safe(std::string_view json) {
  std::string safe;
  safe.reserve(json.size());
  for (const char c : json) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

// The page draws ranges, bins and losses. Any other section is shown as the terminal has it.
Json other_sections(const findings::Report& report) {
  Json texts = Json::array();
  for (const auto& section : report.sections) {
    Json own = Json::object();
    section->add_to(own);
    if (!own.empty() && !own.contains("ranges") && !own.contains("bins") && !own.contains("precision"))
      texts.push_back(section->text({.all = true}));
  }
  return texts;
}

}  // namespace

std::string to_html(const findings::Report& report, bool all) {
  Json tree = json_tree(report);
  Appendix appendix;
  for (const auto& [key, value] : tree.items()) {
    if (key == "findings" || key == "further_consequences") {
      for (Json& finding : value) appendix.take(finding);
    } else {
      appendix.take_names(value);
    }
  }
  Json data;
  data["version"] = NANSCOPE_VERSION;
  data["all"] = all;
  data["sections"] = other_sections(report);
  std::move(appendix).add_to(data);
  data["report"] = std::move(tree);

  constexpr std::string_view kMark = "@data@";
  std::string page(page_template());
  return page.replace(page.find(kMark), kMark.size(),
                      script_safe(data.dump(-1, ' ', false, Json::error_handler_t::replace)));
}

}  // namespace nanscope::report
