# Installers that the steps share. Tools live outside the checkout, so that runs can reuse them.
TOOLS=${SDTW_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/sdtw-ci}
mkdir -p "$TOOLS"

# Installs the Debian packages that are missing.
need_debian() {
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs PyPI packages in a shared virtual environment, and puts that first on PATH.
need_python() {
  [ -x "$TOOLS/venv/bin/pip" ] || python3 -m venv "$TOOLS/venv"
  export PATH=$TOOLS/venv/bin:$PATH
  pip install -q --disable-pip-version-check "$@"
}

# need_conda FOLDER PACKAGE... installs conda-forge's packages in $TOOLS/FOLDER, once.
need_conda() {
  local prefix=$TOOLS/$1
  [ ! -e "$prefix/.complete" ] || return 0
  need_micromamba
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "${@:2}"
  touch "$prefix/.complete"
}

# Debian and PyPI have no micromamba, but PyPI has conda's own installer library.
need_micromamba() {
  export PATH=$PATH:$TOOLS/micromamba/bin
  ! command -v micromamba >/dev/null || return 0
  need_python py-rattler==0.28.0
  python - "$TOOLS/micromamba" <<'END'
import asyncio, sys, rattler

async def main():
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=system)
    await rattler.install(records, sys.argv[1], show_progress=False)

asyncio.run(main())
END
}

# need_rocm 6.3|6.0 points ROCM_PATH at that release. 6.0 compiles with LLVM 17, as 5.7 does.
need_rocm() {
  local package
  export ROCM_PATH=$TOOLS/rocm-$1
  case $1 in
    6.3) need_conda rocm-6.3 hip-runtime-amd=6.3.3 rocm-device-libs ;;
    6.0)
      need_conda rocm-6.0 hip-runtime-amd=6.0.2
      # Installing rewrites paths inside hipRTC's built-in header, and so damages it.
      [ ! -e "$ROCM_PATH/.mended" ] || return 0
      package=$(grep -oP '"extracted_package_dir": *"\K[^"]+' "$ROCM_PATH"/conda-meta/hip-runtime-amd-*.json)
      cp --remove-destination "$package"/lib/libhiprtc*.so.6.0.* "$ROCM_PATH/lib"
      touch "$ROCM_PATH/.mended"
      ;;
  esac
}

# Keeps the vendors' machine code between steps and runs. An entry is named by its source.
share_kernel_cache() {
  export SDTW_CACHE_DIR=$TOOLS/kernels
  mkdir -p "$SDTW_CACHE_DIR"
  find "$SDTW_CACHE_DIR" -type f -mtime +7 -delete
}
