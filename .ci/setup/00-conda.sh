# conda_forge NAME PACKAGE...: installs programs from conda-forge into a folder of their own, which is $installed.
conda_forge() {
  installed="${TMPDIR:-/tmp}/ci-tasks-tools/$1"
  shift
  if [ "$(cat "$installed/.packages" 2>/dev/null)" != "$*" ]; then
    rm -rf "$installed"
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$installed" "$@"
    echo "$*" >"$installed/.packages"
  fi
}
