# rattler-build build --recipe packaging/conda --channel conda-forge [--variant cuda=none]
context:
  version: 0.2.0

package:
  name: sixfold
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  string: ${{ "cpu" if cuda == "none" else "cuda13" }}_h${{ hash }}_0
  python:
    version_independent: true  # The extension uses the stable ABI.
  dynamic_linking:
    # The extension is packed higher in the tree than it is installed, so its path to lib seems to leave the prefix.
    rpath_allowlist: ["$ORIGIN/**"]
  script:
    - >-
      cmake -S . -B build-conda -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_BUILD_TYPE=Release
      -DSIXFOLD_TESTS=OFF -DSIXFOLD_CUDA=${{ "OFF" if cuda == "none" else "ON" }}
      -DCMAKE_CUDA_ARCHITECTURES="${{ cuda_architectures }}"
      -DPython_EXECUTABLE="$PYTHON" -DSIXFOLD_SITE_PACKAGES="$SP_DIR" ${{ env.get("SIXFOLD_CMAKE_ARGS", default="") }}
    - cmake --build build-conda --target sixfold_installable --parallel "$CPU_COUNT"
    - cmake --install build-conda

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.28
    - ninja
    - if: cuda != "none"
      then: cuda-nvcc_linux-64 ${{ cuda }}.*
  host:
    - gemmi 0.7.5.*
    - eigen 3.4.*
    - hdf5 1.14.*
    - highfive 3.*
    - libhwy 1.*
    - cli11 2.7.*
    - nlohmann_json 3.*
    - fmt 12.*
    - cpp-httplib 0.43.*
    - libsqlite
    - zlib
    - libpng
    - libjpeg-turbo 3.*
    - libiconv
    - python 3.12.*
    - python-abi3 3.12.*
    - nanobind 2.*
    - if: cuda != "none"
      then:
        - cuda-version ${{ cuda }}.*
        - cuda-cudart-dev
        - cuda-cudart-static
        - libcublas-dev
  run:
    - python >=3.12
    - numpy
    - gemmi 0.7.5.*
  run_exports:
    - ${{ pin_subpackage("sixfold", upper_bound="x.x") }}  # As the soname does.
  ignore_run_exports:
    from_package: [cpp-httplib, highfive, cuda-cudart-dev]

tests:
  - script:
      - test -f "$PREFIX/lib/libsixfold.so" -a -f "$PREFIX/lib/cmake/sixfold/sixfold-config.cmake"
      - $PREFIX/libexec/sixfold/dimple --version
      - xargs -d '\n' -a "$PREFIX/share/sixfold/demo.options" sixfold simulate -o crystal
      - sixfold mr crystal.mtz --model crystal_search.pdb -o result
      - python solve_arrays.py crystal.mtz crystal_search.pdb result.json
    files:
      recipe: [solve_arrays.py]

about:
  summary: Molecular replacement, validation and refinement on GPUs or the CPU
  license: BSD-3-Clause
  license_file: LICENSE
