#pragma once

#include <memory>

#include "kernels/backend/cuda.cuh"

namespace gpusim {

/// GPU work that is recorded once and then launched whole.
class CudaGraph {
 public:
  /// Records the work that enqueue(lane) gives the GPU, for each lane. The lanes run side by side.
  template <class Enqueue>
  CudaGraph(int lanes, Enqueue enqueue) {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "name the driver");
    const Graph graph = driver >= 12030 ? side_by_side(lanes, enqueue) : in_a_row(lanes, enqueue);
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, graph.get()), "build a graph");
    instance_.reset(instance);
    check(cudaGraphUpload(instance, cudaStreamPerThread), "upload a graph");
  }

  void launch() const {
    check(cudaGraphLaunch(instance_.get(), cudaStreamPerThread), "run a graph");
  }

 private:
  using Graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

  /// Ends the recording even if the work throws, or the stream would never run anything again.
  template <class Work>
  static void record(Work work, cudaGraph_t& graph) {
    try {
      work();
    } catch (...) {
      check_later(cudaStreamEndCapture(cudaStreamPerThread, &graph));
      throw;
    }
    check(cudaStreamEndCapture(cudaStreamPerThread, &graph), "record a graph");
  }

  template <class Enqueue>
  static Graph side_by_side(int lanes, Enqueue& enqueue) {
    cudaGraph_t recorded = nullptr;
    check(cudaGraphCreate(&recorded, 0), "create a graph");
    Graph graph(recorded, cudaGraphDestroy);
    for (int lane = 0; lane < lanes; ++lane) {
      check(cudaStreamBeginCaptureToGraph(cudaStreamPerThread, recorded, nullptr, nullptr, 0,
                                          cudaStreamCaptureModeRelaxed),
            "start recording a graph");
      record([&] { enqueue(lane); }, recorded);
    }
    return graph;
  }

  /// A driver before CUDA 12.3, such as R535, runs a 12.x build but cannot record into a graph that
  /// exists. The result is the same.
  template <class Enqueue>
  static Graph in_a_row(int lanes, Enqueue& enqueue) {
    check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed),
          "start recording a graph");
    cudaGraph_t recorded = nullptr;
    record(
        [&] {
          for (int lane = 0; lane < lanes; ++lane) enqueue(lane);
        },
        recorded);
    return {recorded, cudaGraphDestroy};
  }

  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> instance_{nullptr,
                                                                             cudaGraphExecDestroy};
};

}  // namespace gpusim
