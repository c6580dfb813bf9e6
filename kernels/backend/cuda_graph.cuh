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
    cudaGraph_t recorded = nullptr;
    check(cudaGraphCreate(&recorded, 0), "create a graph");
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph(recorded,
                                                                         cudaGraphDestroy);
    for (int lane = 0; lane < lanes; ++lane) {
      check(cudaStreamBeginCaptureToGraph(cudaStreamPerThread, recorded, nullptr, nullptr, 0,
                                          cudaStreamCaptureModeRelaxed),
            "start recording a graph");
      enqueue(lane);
      check(cudaStreamEndCapture(cudaStreamPerThread, &recorded), "record a graph");
    }
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, recorded), "build a graph");
    instance_.reset(instance);
    check(cudaGraphUpload(instance, cudaStreamPerThread), "upload a graph");
  }

  void launch() const {
    check(cudaGraphLaunch(instance_.get(), cudaStreamPerThread), "run a graph");
  }

 private:
  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> instance_{nullptr,
                                                                             cudaGraphExecDestroy};
};

}  // namespace gpusim
