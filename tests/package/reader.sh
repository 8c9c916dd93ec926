# What a person does between a page's commands. PORT and ANSWERS come from the test.
set -euo pipefail

# Leaves a server running, as if in another terminal.
in_background() {
  "$@" &
  server=$!
  until command curl --silent --fail --output /dev/null "http://127.0.0.1:$PORT/readyz"; do
    kill -0 "$server"
    sleep 0.2
  done
}

hyperbundle() {
  if [[ $1 == serve ]]; then
    in_background command hyperbundle "$@" --port "$PORT"
  else
    command hyperbundle "$@"
  fi
}

# The demo is left running on a port of its own.
make() {
  if [[ $1 == demo ]]; then
    PORT=$DEMO_PORT in_background command make "$@"
  else
    command make "$@"
  fi
}

curl() {
  command curl --silent --show-error --fail-with-body --write-out '\n' "$@" | tee -a "$ANSWERS"
}
