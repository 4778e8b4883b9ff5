# The toolchain, which ./dev creates in .toolchain. Its programs need NVIDIA driver 580 or later to use a GPU.
channels: [conda-forge, nodefaults]
dependencies:
  # Compilers
  - gxx_linux-64=14
  - sysroot_linux-64=2.28   # binaries then run on RHEL 8 clusters
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cuobjdump
  - cmake>=3.28
  - ninja
  - ccache
  # Libraries
  - cuda-cudart-dev
  - cuda-cudart-static
  - libcublas-dev
  - gemmi=0.7.5
  - eigen=3.4
  - hdf5=1.14
  - libcurl<8.20            # HDF5 links it; later builds load 35 MB of ICU data
  - highfive=3
  - libhwy=1
  - cli11=2.7
  - nlohmann_json=3
  - fmt=12
  - cpp-httplib=0.43
  - libsqlite>=3.35
  - zlib
  - libpng
  - libjpeg-turbo=3
  - libiconv
  # The Python package
  - python>=3.11
  - numpy
  - nanobind=2
  - scikit-build-core>=0.11
  - pip
  # Tests and lint
  - catch2=3
  - clang-tools=22
  - clang=22                # clang-tidy needs its built-in headers
  - libcurand-dev           # clang needs its headers to lint .cu files
  - pytest
  - ruff=0.16
  - mypy=1
  - shellcheck=0.11
