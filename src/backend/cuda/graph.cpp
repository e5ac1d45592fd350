#include "backend/cuda/graph.h"

#include <algorithm>
#include <vector>

#include "backend/cuda/function.h"
#include "backend/cuda/queue.h"

namespace metalloid::backend::cuda {
namespace {

const CudaFunction& function_of(const Step& step) {
  return static_cast<const CudaFunction&>(step.function);
}

bool needs_upload(const Step& step) {
  return function_of(step).needs_upload(step.launch);
}

class Graph final : public Recording {
 public:
  explicit Graph(const Context& context)
      : context_(context), driver_(context.driver()) {}
  ~Graph() override { destroy(); }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void replay(std::span<const Step> steps, Queue& queue) override {
    auto& stream = static_cast<CudaQueue&>(queue);
    const Context::Scope scope(context_);
    stream.throw_earlier_fault();
    // A capture takes launches but no graph, and an upload belongs to a stream.
    if (stream.is_capturing() || std::ranges::any_of(steps, needs_upload)) {
      has_missed_changes_ = true;
      Recording::replay(steps, queue);
      return;
    }
    if (executable_ == nullptr) {
      build(steps, stream);
    } else {
      update(steps, stream);
    }
    has_missed_changes_ = false;
    for (const Step& step : steps) {
      stream.note_launch(function_of(step).name());
    }
    stream.check(driver_.launch_graph(executable_, stream.native_handle()),
                 "replay");
  }

 private:
  void build(std::span<const Step> steps, const CudaQueue& stream) {
    destroy();
    const Context::SetupScope scope(context_);
    stream.check(driver_.create_graph(&graph_, 0), "replay");
    const auto append = [&](const KernelLaunch& slice) {
      const bool is_first = nodes_.empty();
      Handle node = nullptr;
      stream.check(driver_.add_kernel_node(&node, graph_,
                                           is_first ? nullptr : &nodes_.back(),
                                           is_first ? 0 : 1, &slice),
                   "replay");
      nodes_.push_back(node);
    };
    for (const Step& step : steps) {
      function_of(step).describe(step.launch, append);
    }
    Handle executable = nullptr;
    stream.check(driver_.instantiate_graph(&executable, graph_, 0), "replay");
    executable_ = executable;
  }

  /// Replays that are queued already keep their own values.
  void update(std::span<const Step> steps, const CudaQueue& stream) const {
    size_t next = 0;
    const auto replace = [&](const KernelLaunch& slice) {
      stream.check(driver_.set_kernel_node(executable_, nodes_[next++], &slice),
                   "replay");
    };
    for (const Step& step : steps) {
      if (step.has_changed || has_missed_changes_) {
        function_of(step).describe(step.launch, replace);
      } else {
        next += step.launch.plan.slice_count();
      }
    }
  }

  /// The driver lets replays in flight finish.
  void destroy() {
    if (graph_ == nullptr) {
      return;
    }
    const Context::SetupScope scope(context_);
    if (executable_ != nullptr) {
      driver_.destroy_executable(executable_);
    }
    driver_.destroy_graph(graph_);
    graph_ = executable_ = nullptr;
    nodes_.clear();
  }

  const Context& context_;
  const Driver& driver_;

  /// Kept, since the executable's nodes are known by those of this graph.
  Handle graph_ = nullptr;
  Handle executable_ = nullptr;
  std::vector<Handle> nodes_;
  bool has_missed_changes_ = false;
};

}  // namespace

std::unique_ptr<Recording> new_graph(const Context& context) {
  return std::make_unique<Graph>(context);
}

}  // namespace metalloid::backend::cuda
