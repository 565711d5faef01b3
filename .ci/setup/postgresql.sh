# PostgreSQL's server, which the tests start themselves. Debian keeps it off PATH.
server=$(find /usr/lib/postgresql -name initdb 2>/dev/null | sort -V | tail -n 1 || true)
if [ -z "$server" ]; then
  conda_forge postgresql postgresql
  server="$installed/bin/initdb"
fi
export PATH="$PATH:$(dirname "$server")"
