# A C compiler, for the sample project with an extension module.
if ! command -v gcc >/dev/null; then
  apt-get update --quiet
  apt-get install --yes --quiet gcc libc6-dev
fi
