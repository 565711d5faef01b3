# The oldest Python that a project may be on, and the newest. Kept off PATH, where uv would take one as its default.
export CI_TASKS_TEST_PYTHONS="${TMPDIR:-/tmp}/ci-tasks-tools/pythons"
mkdir -p "$CI_TASKS_TEST_PYTHONS"
for version in 3.9 3.15; do
  conda_forge "python$version" "python=$version"
  ln -sf "$installed/bin/python$version" "$CI_TASKS_TEST_PYTHONS/"
done
