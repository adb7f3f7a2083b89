#!/bin/sh
# Runs one job in a container that may have run others: job.sh BYTES KILOBYTES SCRIPT.
# The job's files come in as a tar of BYTES. Its output goes to standard error, and its logs go out as a tar.
sweep() {
  kill -9 -1 2>/dev/null
  find /testbed /tests /logs /tmp /dev/shm /dev/mqueue -mindepth 1 -delete 2>/dev/null
  chown 0:0 /testbed && chmod 755 /testbed && chmod 1777 /tmp
}
sweep
head -c "$1" | tar -x -C / --no-same-owner || exit 125
# shellcheck disable=SC3045
(ulimit -d "$2" && ulimit -c 0 && cd /tests && exec sh -c "$3") </dev/null >&2
status=$?
kill -9 -1 2>/dev/null
tar -c -C /logs . || exit 125
sweep
exit $status
