#include "host_stack/torch/tensors.h"

#include <chrono>
#include <future>
#include <memory>
#include <sstream>

#include "host_stack/python/api.h"
#include "host_stack/torch/operators.h"

namespace nanscope::host_stack {
namespace {

// The thread that holds the GIL may be waiting for the one that asks.
constexpr std::chrono::seconds kLongestListing{3};

struct Request {
  const PythonApi& python;
  std::promise<std::string> answer;
};

void* answer_request(void* argument) {
  const std::unique_ptr<Request> request(static_cast<Request*>(argument));
  const HelpersTurn turn(request->python);
  std::string text;
  try {
    text = request->python.call("nanscope._tensors", "listing").value_or("");
  } catch (const std::bad_alloc&) {  // The tensors go unnamed.
  }
  turn.end();
  request->answer.set_value(std::move(text));
  return nullptr;
}

// python/nanscope/_tensors.py writes the lines.
std::vector<Tensor> tensors_in(const std::string& text) {
  std::vector<Tensor> tensors;
  std::istringstream lines(text);
  lines.imbue(std::locale::classic());
  size_t axes = 0;
  for (Tensor tensor; lines >> tensor.address >> tensor.element_bytes >> axes; tensors.push_back(tensor)) {
    for (std::vector<uint64_t>* numbers : {&tensor.shape, &tensor.strides}) {
      numbers->resize(axes);
      for (uint64_t& number : *numbers) lines >> number;
    }
    std::getline(lines.ignore(), tensor.name);
  }
  return tensors;
}

}  // namespace

bool can_list_tensors() {
  const PythonApi* python = PythonApi::get();
  return python != nullptr && is_following_torch() && python->holds_gil() == 0;
}

std::vector<Tensor> list_tensors() {
  const PythonApi* python = PythonApi::get();
  if (python == nullptr) return {};
  auto* const request = new Request{*python};  // The helper deletes it.
  std::future<std::string> answer = request->answer.get_future();
  if (!start_helper(answer_request, request)) {
    delete request;
    return {};
  }
  return answer.wait_for(kLongestListing) == std::future_status::ready ? tensors_in(answer.get())
                                                                       : std::vector<Tensor>{};
}

}  // namespace nanscope::host_stack
