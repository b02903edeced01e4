# shellcheck shell=bash
# What the scripts share. They report on standard error, so standard output stays the program's.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
environments=$(readlink -m "$root/.environments")

fail() {
  echo "error: $*" >&2
  exit 1
}

# Prints `cuda13`, `cuda12` or `cpu`. CUDA 13 needs driver 580 and Turing; CUDA 12 needs driver 525.
detect_backend() {
  nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null | awk -F ', ' '
    $1 + 0 >= 525 { cards++; if ($1 + 0 < 580 || $2 + 0 < 7.5) old = 1 }
    END { print (cards == 0 ? "cpu" : old ? "cuda12" : "cuda13") }' || true
}

backend=${TRAINER_BACKEND:-$(detect_backend)}
case $backend in
  cpu) toolchain=build toolchain_file=$root/environment.yml preset=pinned build_folder=$root/build ;;
  cuda12 | cuda13)
    toolchain=$backend toolchain_file=$root/environment-$backend.yml preset=$backend build_folder=$root/build-$backend
    # So that it also installs where there is no driver, as on a cluster's login node.
    CONDA_OVERRIDE_CUDA=$(sed -n 's/^  - cuda-version=//p' "$toolchain_file")
    export CONDA_OVERRIDE_CUDA
    ;;
  *) fail "TRAINER_BACKEND is '$backend', but must be cpu, cuda12 or cuda13" ;;
esac
# shellcheck disable=SC2034 # The scripts that source this file use it.
models_python=$environments/models-$backend/bin/python

download_micromamba() {
  local target=$1 version=2.9.0-0 sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
  local url=https://github.com/mamba-org/micromamba-releases/releases/download/$version/micromamba-linux-64
  echo "Downloading micromamba $version" >&2
  if command -v curl >/dev/null; then
    curl --fail --location --silent --show-error --retry 3 --output "$target.part" "$url"
  else
    wget --quiet --output-document "$target.part" "$url"
  fi || fail "cannot download $url; install micromamba, mamba or conda and run this again"
  echo "$sha256  $target.part" | sha256sum --check --status || fail "$url does not have the expected checksum"
  chmod +x "$target.part"
  mv "$target.part" "$target"
}

# Prints the command that creates environments.
package_manager() {
  local candidate
  for candidate in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" "$environments/micromamba"; do
    if command -v "$candidate"; then return; fi
  done
  download_micromamba "$environments/micromamba"
  echo "$environments/micromamba"
}

# conda_packages FILE: prints the packages of an environment file, without those for pip.
conda_packages() {
  sed -n '/^dependencies:/,$s/^  - \(.*[^:]\)$/\1/p' "$1" | grep . || fail "$1 lists no dependencies"
}

# ensure_environment NAME FILE: makes `.environments/NAME` match FILE.
ensure_environment() (
  prefix=$environments/$1
  [ "$(uname -sm)" = "Linux x86_64" ] || fail "the pinned environment is for x86-64 Linux; see docs/building.md"
  mkdir -p "$environments"
  exec 9>"$prefix.lock"
  flock 9
  # The stamp holds the folder too, because an environment does not survive a move.
  stamp=$(echo "$prefix" && cat "$2")
  if [ "$stamp" = "$(cat "$prefix/.stamp" 2>/dev/null)" ]; then exit 0; fi

  listed=$(conda_packages "$2") || exit 1
  manager=$(package_manager) || exit 1
  echo "Creating the $1 environment in $prefix" >&2
  rm -rf "$prefix"
  # The three managers read an environment file differently, and would add the user's own channels to it.
  mapfile -t packages <<<"$listed"
  if ! "$manager" create --yes --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" \
    </dev/null >"$prefix.log" 2>&1; then
    tail -n 20 "$prefix.log" >&2
    fail "$manager could not create the environment of $2"
  fi
  mapfile -t packages < <(sed -n 's/^      - //p' "$2")
  if [ ${#packages[@]} -gt 0 ]; then
    "$prefix/bin/python" -m pip install --quiet --no-deps --no-build-isolation "${packages[@]}" >>"$prefix.log" 2>&1 ||
      fail "pip could not install the packages of $2; see $prefix.log"
  fi
  echo "$stamp" >"$prefix/.stamp"
)

# in_toolchain COMMAND...: runs a command in the repository with the pinned tools and none of the caller's flags.
in_toolchain() (
  cd "$root" || exit 1
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LD_LIBRARY_PATH CMAKE_PREFIX_PATH PYTHONPATH PYTHONHOME
  PATH=$environments/$toolchain/bin:$PATH "$@"
)

# One compiler needs up to 3 GB, so memory limits the jobs as well as cores do.
job_count() {
  awk -v cores="$(nproc)" '/^MemAvailable/ { n = int($2 / 3e6); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo
}

# Lists the sources that the build takes out of their unity files: those with uncommitted changes, and then earlier
# ones, since putting a source back compiles its folder again. A change to many files leaves the list as it is.
note_edited_sources() {
  local list=$environments/edited-sources most=8 changed updated
  changed=$(git -C "$root" diff --name-only --relative --diff-filter=d HEAD -- '*.cpp' 2>/dev/null) || changed=
  [ -f "$list" ] || touch "$list"
  [ "$(wc -l <<<"$changed")" -le "$most" ] || return 0
  updated=$(cat - "$list" <<<"$changed" | awk -v most="$most" 'NF && !seen[$0]++ && ++count <= most')
  [ "$(sort <<<"$updated")" = "$(sort "$list")" ] || echo "$updated" >"$list"
}

# with_package_compiler COMMAND...: runs a command in which pip builds the Python package with the pinned compiler.
with_package_compiler() {
  CCACHE_DIR=$environments/ccache MAX_JOBS=$(job_count) CXXFLAGS='-Wall -Wextra -Werror' \
    CXX="'$environments/build/bin/ccache' '$environments/build/bin/x86_64-conda-linux-gnu-g++'" "$@"
}

# install_package NAME FILE: makes an environment, and builds and installs the Python package in it.
install_package() {
  ensure_environment build "$root/environment.yml"
  ensure_environment "$1" "$2"
  with_package_compiler "$environments/$1/bin/python" -I -m pip install --quiet --no-build-isolation --no-deps \
    --no-index --force-reinstall --root-user-action ignore "$root" >&2
}

# Adds Arrow to the pinned environment, without changing what is there. The next build then has the plugin `parquet`.
ensure_arrow() (
  ensure_environment "$toolchain" "$toolchain_file" || exit 1
  prefix=$environments/$toolchain
  exec 9>"$prefix.lock"
  flock 9
  if compgen -G "$prefix/conda-meta/libparquet-*.json" >/dev/null; then exit 0; fi
  manager=$(package_manager) || exit 1
  echo "Adding Arrow to $prefix" >&2
  "$manager" install --yes --freeze-installed --prefix "$prefix" --override-channels --channel conda-forge 'libparquet>=24' \
    </dev/null >>"$prefix.log" 2>&1 || fail "$manager could not install Arrow; see $prefix.log"
  rm -f "$build_folder/.stamp"
)

# build TARGET...: brings CMake targets up to date, silently if they already are.
build() (
  ensure_environment "$toolchain" "$toolchain_file" || exit 1
  exec 9>"$environments/$toolchain.lock"
  flock 9
  note_edited_sources
  settings=$(cat "$environments/$toolchain/.stamp" "$root/CMakePresets.json")
  if [ "$settings" != "$(cat "$build_folder/.stamp" 2>/dev/null)" ]; then
    echo "Configuring the build" >&2
    in_toolchain cmake --preset "$preset" --fresh --log-level=ERROR >/dev/null || exit 1
    echo "$settings" >"$build_folder/.stamp"
  fi
  if in_toolchain ninja -C "$build_folder" -n "$@" | grep -q 'no work to do'; then exit 0; fi
  in_toolchain cmake --build "$build_folder" --target "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}" >&2
)
