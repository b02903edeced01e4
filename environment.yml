# Everything that builds and runs trainer. `scripts/run` creates it under `.environments/`.
name: trainer
channels:
  - conda-forge
dependencies:
  - libtorch=2.14.1=cpu_mkl*
  - gxx_linux-64=15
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
