add_library(gpusim_kernels INTERFACE)
