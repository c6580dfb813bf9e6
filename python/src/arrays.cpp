#include "kernels/particles/arrays.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "io/input/fault.hpp"
#include "kernels/backend/gpu_scope.hpp"
#include "python/src/bindings.hpp"

namespace gpusim::python {
namespace {

using Exported = nb::ndarray<nb::array_api>;
using Shape = std::vector<std::size_t>;

/// Never closed, since arrays outlive everything else.
Device& gpu_of_arrays() {
  try {
    const GpuScope callers;
    static Device* const gpu = open_gpu().release();
    return *gpu;
  } catch (const NoGpu& fault) {
    refuse("an array is on a GPU, but there is no usable one: {}", fault.what());
  }
}

/// Without the GIL, and with that GPU as the current one.
class OnGpu {
  NoGil released_;
  GpuScope scope_{&gpu_of_arrays()};
};

Exported exported(void* data, const Shape& shape, bool as_double, const nb::capsule& owner) {
  const auto type = as_double ? nb::dtype<double>() : nb::dtype<float>();
  return {data, shape.size(), shape.data(), owner, nullptr, type, nb::device::cuda::value};
}

/// Freeing waits for all of the GPU's work, so also for any that a consumer has left on the array.
Exported empty_on_gpu(const Shape& shape, bool as_double) {
  std::size_t bytes = as_double ? 8 : 4;
  for (const std::size_t extent : shape) bytes *= std::max<std::size_t>(extent, 1);
  void* data = nullptr;
  {
    const OnGpu on_gpu;
    data = gpu_of_arrays().allocate(bytes, MemorySpace::device);
  }
  const nb::capsule owner(data, [](void* memory) noexcept {
    const OnGpu on_gpu;
    gpu_of_arrays().release(memory, MemorySpace::device);
  });
  return exported(data, shape, as_double, owner);
}

StridedArray strided(const Array& array, const std::string& name) {
  using Code = nb::dlpack::dtype_code;
  using Kind = StridedArray::Kind;
  const std::map<Code, Kind> kinds{{Code::Int, Kind::signed_integer},
                                   {Code::UInt, Kind::unsigned_integer},
                                   {Code::Float, Kind::floating},
                                   {Code::Bfloat, Kind::bfloat}};
  const auto [code, bits, lanes] = array.dtype();
  const auto kind = kinds.find(static_cast<Code>(code));
  const int least_bits = kind != kinds.end() && kind->second < Kind::floating ? 8 : 16;
  if (kind == kinds.end() || lanes != 1 || bits < least_bits || bits > 64)
    refuse("{}: its type is no real number (DLPack's code {}, of {} bits)", name, code, bits);
  if (array.ndim() > 3) refuse("{}: it has {} dimensions", name, array.ndim());
  if (array.device_id() != 0) {
    refuse("{}: it is on GPU {}, and gpusim uses the first that CUDA_VISIBLE_DEVICES names", name,
           array.device_id());
  }
  StridedArray result{array.data(), kind->second, bits / 8};
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    result.shape[3 - array.ndim() + axis] = static_cast<std::int64_t>(array.shape(axis));
    result.strides[3 - array.ndim() + axis] = array.stride(axis);
  }
  return result;
}

bool is_dense(const StridedArray& array) {
  std::int64_t stride = 1;
  for (int axis = 2; axis >= 0; stride *= array.shape[axis--]) {
    if (array.shape[axis] > 1 && array.strides[axis] != stride) return false;
  }
  return array.kind == StridedArray::Kind::floating && array.bytes >= 4;
}

/// The same memory if that will do. Without `as_double`, it loses no digit that a double can hold.
Exported dense_on_gpu(const Array& array, const std::string& name, std::optional<bool> as_double) {
  const StridedArray from = strided(array, name);
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const bool to_double = as_double.value_or(array.dtype() != nb::dtype<float>());
  if (is_dense(from) && to_double == is_double(array)) {
    const nb::capsule owner(new Array(array),
                            [](void* held) noexcept { delete static_cast<Array*>(held); });
    return exported(values_of<void>(array), shape, to_double, owner);
  }
  Exported dense = empty_on_gpu(shape, to_double);
  const OnGpu on_gpu;
  copy_densely(gpu_of_arrays(), from, {dense.data(), to_double});
  gpu_of_arrays().synchronize();
  return dense;
}

void copy_array(const Array& to, const Array& from) {
  if (to.nbytes() != from.nbytes()) throw std::logic_error("the arrays differ in size");
  gpu_of_arrays().copy(values_of<void>(to), from.data(), from.nbytes());
  gpu_of_arrays().synchronize();
}

}  // namespace

void bind_arrays(nb::module_& module) {
  module.def("empty_on_gpu", empty_on_gpu);
  module.def("dense_on_gpu", dense_on_gpu, nb::arg(), nb::arg(), nb::arg().none());
  module.def("copy", copy_array, nb::call_guard<OnGpu>());
  module.def("wait_for_stream", wait_for_stream, nb::call_guard<OnGpu>());
  module.def("describe", [](const Array& array) {
    return std::tuple(reinterpret_cast<std::uintptr_t>(array.data()),
                      Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()), is_double(array));
  });
}

}  // namespace gpusim::python
