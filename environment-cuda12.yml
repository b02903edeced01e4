# environment.yml for CUDA 12. libtorch's CMake package asks for the compiler and the headers.
name: trainer-cuda12
channels:
  - conda-forge
dependencies:
  - libtorch=2.10.0=cuda129_mkl*
  - cuda-version=12.9
  - gxx_linux-64=14
  - nccl
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - libcufft-dev
  - libcurand-dev
  - libcusolver-dev
  - libcusparse-dev
  - cmake=4
  - ninja=1
  - mold=2
  - ccache=4
  - nlohmann_json=3.12
  - cli11=2.7
  - catch2=3.16
  - libarchive=3.8
  - libcurl=8
  - libiconv=1
  - libutf8proc=2.11
  - pcre2=10
  - zlib=1
  - cpptrace=1
  - rapidcheck
  # Only to fetch Jsonnet's source release while configuring.
  - python=3.13
  - pip
