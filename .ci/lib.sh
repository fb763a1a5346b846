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
