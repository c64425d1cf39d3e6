// Every way in which a program can come to change its __constant__ data. See constants.h.
#include "runtime/hooks/api_hooks.h"

namespace nanscope::runtime {
namespace {

using namespace arguments;
using enum DefaultStream;

// The CUDA runtime looks up a symbol for each copy, but keeps the address to itself.
constinit thread_local bool in_symbol_copy = false;

void read_symbol(const ApiCall& call) { in_symbol_copy = call.entering(); }

void write_symbol(const ApiCall& call, CUstream stream) {
  in_symbol_copy = call.entering();
  if (!call.succeeded()) return;
  Session& session = call.session;
  if (is_capturing(stream)) {
    session.symbols.note_all_exposed();
    return;
  }
  if (const auto context = session.registry.context(session.registry.context_of(stream, call.data.context))) {
    context->symbol_writes().add(stream);
  }
  session.symbols.note_write();
}

template <DefaultStream kDefault>
void write_symbol_now(const ApiCall& call) {
  write_symbol(call, named(nullptr, kDefault));
}

template <DefaultStream kDefault>
void write_symbol_async(const ApiCall& call) {
  write_symbol(call, named(call.arguments<MemcpyToSymbolAsync>().stream, kDefault));
}

void write_symbol_in_graph(const ApiCall& call) { call.session.symbols.note_all_exposed(); }

void look_up_symbol(const ApiCall& call) {
  const CUdeviceptr* address = call.arguments<GetAddress>().address;
  if (call.succeeded() && !in_symbol_copy && address != nullptr) call.session.symbols.note_exposed(*address);
}

}  // namespace

std::vector<ApiHook> symbol_hooks() {
  return {
      {NANSCOPE_DRIVER_CALL(cuModuleGetGlobal_v2), look_up_symbol},
      {NANSCOPE_DRIVER_CALL(cuLibraryGetGlobal), look_up_symbol},
      {NANSCOPE_RUNTIME_CALL(cudaGetSymbolAddress), look_up_symbol},
      {NANSCOPE_RUNTIME_CALL(cudaMemcpyFromSymbol), read_symbol},
      {NANSCOPE_RUNTIME_CALL(cudaMemcpyFromSymbol_ptds), read_symbol},
      {NANSCOPE_RUNTIME_CALL(cudaMemcpyFromSymbolAsync), read_symbol},
      {NANSCOPE_RUNTIME_CALL(cudaMemcpyFromSymbolAsync_ptsz), read_symbol},
      {NANSCOPE_RUNTIME_CALL(cudaMemcpyToSymbol), write_symbol_now<Legacy>},
      {NANSCOPE_RUNTIME_CALL(cudaMemcpyToSymbol_ptds), write_symbol_now<PerThread>},
      {NANSCOPE_RUNTIME_CALL(cudaMemcpyToSymbolAsync), write_symbol_async<Legacy>},
      {NANSCOPE_RUNTIME_CALL(cudaMemcpyToSymbolAsync_ptsz), write_symbol_async<PerThread>},
      {NANSCOPE_RUNTIME_CALL(cudaGraphAddMemcpyNodeToSymbol), write_symbol_in_graph},
      {NANSCOPE_RUNTIME_CALL(cudaGraphMemcpyNodeSetParamsToSymbol), write_symbol_in_graph},
      {NANSCOPE_RUNTIME_CALL(cudaGraphExecMemcpyNodeSetParamsToSymbol), write_symbol_in_graph},
  };
}

}  // namespace nanscope::runtime
