#include "fake_driver.h"

#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <utility>

#include "backend/cuda/jit_link.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

using namespace backend::cuda;

int device_figure(DeviceAttribute which) {
  static const std::map<DeviceAttribute, int> figures = {
      {DeviceAttribute::max_block_size, 1024},
      {DeviceAttribute::max_blocks_x, 0x7fffffff},
      {DeviceAttribute::max_blocks_y, 65535},
      {DeviceAttribute::max_blocks_z, 65535},
      {DeviceAttribute::multiprocessors, 132},
      {DeviceAttribute::major_version, 9},
      {DeviceAttribute::minor_version, 0},
      {DeviceAttribute::max_shared_bytes_by_opt_in, 232448},
      {DeviceAttribute::has_memory_pools, 0}};
  return figures.at(which);
}

Status fault() { return FakeGpu::state().fault; }

template <class T, class U>
Status give(T* result, U value) {
  *result = value;
  return status::success;
}

/// The driver copies the parameters during the call.
FakeGpu::Dispatch dispatch_of(const KernelLaunch& launch) {
  FakeGpu::Dispatch dispatch = {launch.grid, launch.block, launch.shared_bytes};
  void** values = launch.parameters;
  for (const size_t size : FakeGpu::state().parameter_bytes) {
    const auto* bytes = static_cast<const std::byte*>(*values++);
    dispatch.parameters.emplace_back(bytes, bytes + size);
  }
  return dispatch;
}

Status record(Handle function, unsigned gx, unsigned gy, unsigned gz,
              unsigned bx, unsigned by, unsigned bz, unsigned shared_bytes,
              Handle /*stream*/, void** values, void** /*extra*/) {
  FakeGpu::state().dispatches.push_back(dispatch_of(
      {function, {gx, gy, gz}, {bx, by, bz}, shared_bytes, values}));
  return fault();
}

size_t free_bytes() {
  size_t bytes = FakeGpu::memory_bytes;
  for (const auto& [address, size] : FakeGpu::state().allocations) {
    bytes -= size;
  }
  return bytes;
}

void add_memory_functions(Driver& driver) {
  driver.device_memory = [](size_t* bytes, int) {
    return give(bytes, FakeGpu::memory_bytes);
  };
  driver.memory_info = [](size_t* free, size_t* total) {
    *free = free_bytes();
    *total = FakeGpu::memory_bytes;
    return fault();
  };
  driver.allocate = [](void** address, size_t bytes) {
    if (fault() != status::success || bytes > free_bytes()) {
      return fault() != status::success ? fault() : status::out_of_memory;
    }
    *address = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
    FakeGpu::state().allocations[*address] = bytes;
    return status::success;
  };
  driver.register_host_memory = [](void*, size_t, unsigned) {
    return status::success;
  };
  driver.device_address_of = [](void** address, void* host, unsigned) {
    return give(address, host);
  };
  driver.free = [](Address address) {
    FakeGpu::state().allocations.erase(address);
    std::free(const_cast<void*>(address));
    return fault();
  };
  driver.copy_from_host = [](Address to, const void* from, size_t bytes,
                             Handle) {
    ++FakeGpu::state().uploads;
    std::memcpy(const_cast<void*>(to), from, bytes);
    return fault();
  };
  driver.copy_to_host = [](void* to, Address from, size_t bytes, Handle) {
    std::memcpy(to, from, bytes);
    return fault();
  };
}

constexpr Status invalid_value = 1;
constexpr Status unsupported_in_capture = 900;

/// A graph, or its executable form. A node's handle is its address in the graph
/// that it was added to.
struct Graph {
  std::deque<FakeGpu::Dispatch> nodes;
  const Graph* origin = nullptr;
};

Status new_graph(Handle* handle, Graph graph) {
  ++FakeGpu::state().live_graphs;
  return give(handle, new Graph(std::move(graph)));
}

Status delete_graph(Handle handle) {
  --FakeGpu::state().live_graphs;
  delete static_cast<Graph*>(handle);
  return status::success;
}

/// Takes only a chain, since any other shape would let launches overlap.
Status add_node(Handle* node, Handle graph, const Handle* dependencies,
                size_t count, const KernelLaunch* launch) {
  auto& nodes = static_cast<Graph*>(graph)->nodes;
  if (nodes.empty() ? count != 0
                    : count != 1 || *dependencies != &nodes.back()) {
    return invalid_value;
  }
  return give(node, &nodes.emplace_back(dispatch_of(*launch)));
}

Status set_node(Handle executable, Handle node, const KernelLaunch* launch) {
  auto& graph = *static_cast<Graph*>(executable);
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    if (&graph.origin->nodes.at(index) == node) {
      ++FakeGpu::state().node_updates;
      graph.nodes[index] = dispatch_of(*launch);
      return status::success;
    }
  }
  return invalid_value;
}

void add_graph_functions(Driver& driver) {
  driver.create_graph = [](Handle* graph, unsigned) {
    return new_graph(graph, {});
  };
  driver.add_kernel_node = add_node;
  driver.instantiate_graph = [](Handle* executable, Handle graph, uint64_t) {
    ++FakeGpu::state().instantiations;
    const auto* origin = static_cast<Graph*>(graph);
    return new_graph(executable, {origin->nodes, origin});
  };
  driver.set_kernel_node = set_node;
  driver.launch_graph = [](Handle executable, Handle) {
    FakeGpu& gpu = FakeGpu::state();
    const auto& graph = *static_cast<Graph*>(executable);
    if (gpu.is_capturing || graph.origin == nullptr) {
      return gpu.is_capturing ? unsupported_in_capture : invalid_value;
    }
    ++gpu.graph_launches;
    gpu.dispatches.insert(gpu.dispatches.end(), graph.nodes.begin(),
                          graph.nodes.end());
    return status::success;
  };
  driver.destroy_graph = driver.destroy_executable = delete_graph;
  driver.capture_status = [](Handle, int* capture) {
    return give(capture, FakeGpu::state().is_capturing ? 1 : 0);
  };
}

struct Link {
  char* log = nullptr;
  size_t log_bytes = 0;
  std::string cubin;
};

void add_link_functions(Driver& driver) {
  constexpr Status invalid_ptx = 218;
  driver.create_link = [](unsigned count, const LinkOption* options,
                          void** values, Handle* handle) {
    if (fault() != status::success) {
      return fault();
    }
    auto* link = new Link;
    for (unsigned index = 0; index < count; ++index) {
      if (options[index] == LinkOption::error_log) {
        link->log = static_cast<char*>(values[index]);
      } else if (options[index] == LinkOption::error_log_bytes) {
        link->log_bytes = reinterpret_cast<size_t>(values[index]);
      }
    }
    ++FakeGpu::state().live_links;
    return give(handle, link);
  };
  driver.add_to_link = [](Handle handle, int, const void* ptx, size_t,
                          const char*, unsigned, const LinkOption*, void**) {
    Link& link = *static_cast<Link*>(handle);
    Assembly assembly =
        JitLink::get().assemble(static_cast<const char*>(ptx), 90);
    assembly.log.copy(link.log, link.log_bytes);
    link.cubin = std::move(assembly.cubin);
    return link.cubin.empty() ? invalid_ptx : status::success;
  };
  driver.complete_link = [](Handle handle, void** cubin, size_t* size_bytes) {
    Link& link = *static_cast<Link*>(handle);
    *size_bytes = link.cubin.size();
    return give(cubin, link.cubin.data());
  };
  driver.destroy_link = [](Handle handle) {
    --FakeGpu::state().live_links;
    delete static_cast<Link*>(handle);
    return status::success;
  };
}

Driver make_driver() {
  Driver driver;
#define SUCCEED_AT(name, symbol, ...) \
  driver.name = [](__VA_ARGS__) { return status::success; };
  METALLOID_CUDA_DRIVER_FUNCTIONS(SUCCEED_AT)
#undef SUCCEED_AT
  driver.version = [](int* version) { return give(version, 13000); };
  driver.device_count = [](int* count) { return give(count, 1); };
  driver.device_attribute = [](int* value, DeviceAttribute which, int) {
    return give(value, device_figure(which));
  };
  driver.load_module = [](Handle*, const void*) {
    ++FakeGpu::state().modules;
    return fault();
  };
  driver.function_attribute = [](int* value, FunctionAttribute which, Handle) {
    return give(value,
                which == FunctionAttribute::max_block_size
                    ? std::exchange(FakeGpu::state().next_block_limit, 1024)
                    : 0);
  };
  driver.error_text = [](Status result, const char** text) {
    return give(text, result == 700 ? "an illegal memory access" : nullptr);
  };
  driver.wait_for_stream = [](Handle) { return fault(); };
  driver.launch = record;
  add_memory_functions(driver);
  add_graph_functions(driver);
  add_link_functions(driver);
  return driver;
}

}  // namespace

FakeGpu& FakeGpu::state() {
  static FakeGpu gpu;
  return gpu;
}

const Driver& FakeGpu::driver() {
  static const Driver driver = make_driver();
  state() = {};
  return driver;
}

}  // namespace metalloid::test
