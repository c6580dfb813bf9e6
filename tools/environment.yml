# All that builds gpusim, with no root: see docs/install.md.
name: gpusim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - cxxopts
  - fftw
  - fmt
  - hdf5
  - libboost-headers
  - libpng
  - libzip
  - nlohmann_json
  - openmpi
  - tomlplusplus
  - zlib
  # For the GPU. The driver must be new enough for this version of CUDA.
  - cuda-version =13.0
  - cuda-nvcc
  - cuda-cudart-static
  - cuda-nvtx-dev
  - libcufft-dev
