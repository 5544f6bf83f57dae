# From a checkout: rattler-build build -c conda-forge -r tools/packaging/recipe.yaml --output-dir build/conda
package:
  name: leaktrail
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  script:
    - tools/packaging/uthash uthash
    - export CPPFLAGS="$CPPFLAGS -isystem uthash" CUDA_HOME="$PREFIX/targets/$(uname -m)-linux"
    - make -j"$CPU_COUNT" install BUILD=build BPF= TOOLCHAIN= PREFIX="$PREFIX"

requirements:
  build:
    - gcc_${{ target_platform }} 13.*
    - sysroot_${{ target_platform }} 2.28.*
    - make
  host:
    - elfutils
    - jansson
    - libiconv
    - libstdcxx
    - yaml
    - zlib
    # Only for their headers.
    - cuda-cudart-dev_${{ target_platform }} 13.*
    - libfabric 1.22.*
    - libunwind
    - rdma-core
    - ucx
  run:
    - libstdcxx
  ignore_run_exports:
    from_package:
      - cuda-cudart-dev_${{ target_platform }}
      - libfabric
      - libunwind
      - rdma-core
      - ucx

tests:
  - script:
      - leaktrail --version | grep 'verbs rdmacm ucx libfabric cuda'
      - leaktrail run -- /bin/true

about:
  summary: Leak checker that tells which test leaked which resource
  license: MIT
  license_file: LICENSE
