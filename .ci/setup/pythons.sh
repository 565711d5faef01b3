# The oldest Python that a project may be on, and the newest there is. Only these two names go on PATH.
pythons="${TMPDIR:-/tmp}/ci-tasks-tools/pythons"
mkdir -p "$pythons"
for version in 3.9 3.15; do
  conda_forge "python$version" "python=$version"
  ln -sf "$installed/bin/python$version" "$pythons/"
done
export PATH="$pythons:$PATH"
