#pragma once

#ifdef __CUDACC__
#define GPUSIM_HD __host__ __device__ __forceinline__
#define GPUSIM_HD_OUTLINE __host__ __device__ __noinline__
#else
#define GPUSIM_HD inline __attribute__((always_inline))
#define GPUSIM_HD_OUTLINE __attribute__((noinline))
#endif

// For a rare case that would lengthen every loop of a CPU, whereas a call would slow a GPU's.
#ifdef __CUDA_ARCH__
#define GPUSIM_HD_OUTLINE_ON_HOST GPUSIM_HD
#else
#define GPUSIM_HD_OUTLINE_ON_HOST GPUSIM_HD_OUTLINE
#endif

// Unrolls the next loop, whose trip count is a small constant.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define GPUSIM_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define GPUSIM_UNROLL
#else
#define GPUSIM_UNROLL _Pragma("GCC unroll 32")
#endif

#ifdef __CUDA_ARCH__
#define GPUSIM_NO_UNROLL _Pragma("unroll 1")
#else
#define GPUSIM_NO_UNROLL
#endif

// Says that the next loop's iterations touch no common memory, so that it can be vectorised.
#ifdef __clang__
#define GPUSIM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define GPUSIM_INDEPENDENT _Pragma("GCC ivdep")
#endif
