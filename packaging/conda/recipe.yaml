# For rattler-build, which `make dist` runs on the tree that all the packages share.
package:
  name: clutch-opencl
  version: ${{ env.get("CLUTCH_VERSION") }}

source:
  path: ${{ env.get("CLUTCH_TREE") }}
  use_gitignore: false

build:
  script:
    - cp -r bin include lib share "$PREFIX"
    - mkdir -p "$PREFIX/etc/OpenCL/vendors"
    - echo "$PREFIX/lib/clutch/libclutch.so" >"$PREFIX/etc/OpenCL/vendors/clutch.icd"

requirements:
  run:
    - __glibc >=2.28
    - libgcc
    - libzlib
    - ocl-icd

about:
  summary: OpenCL platform for all devices of a machine
  license: MIT OR Apache-2.0
  license_file: share/doc/clutch/LICENSE-*
