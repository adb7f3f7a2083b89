#!/bin/sh
# Packs what could hold code, of all that the agent can read outside its workspace, into /logs/files.tar.
if [ -n "${TASKMINE_ROOT:-}" ]; then set -- "$VIRTUAL_ENV" ${TASKMINE_BACKENDS:+"$TASKMINE_BACKENDS"} ${TASKMINE_DEPENDENCIES:+"$TASKMINE_DEPENDENCIES"}; else set -- /; fi
if [ "$TASKMINE_EXTENSIONS" != py ]; then
  find "$@" \( -path /proc -o -path /sys -o -path /dev -o -path /logs \) -prune -o -type f \
    -regex ".*\.\($TASKMINE_EXTENSIONS\)" -size -2048k -readable -print0 2>/dev/null |
    tar --create --hard-dereference --null --files-from - --file ../logs/files.tar
  exit
fi
find "$@" \( -path /proc -o -path /sys -o -path /dev -o -path /logs -o -name __pycache__ \) -prune -o -type f \
  \( -name '*.py' -o -name '*.py[ico]' -o -name '*.whl' -o -name '*.egg' -o -name '*.pyz' -o -name '*.ipynb' \
  -o -path '*-packages/*' \( -name '*.md' -o -name '*.rst' -o -name '*.txt' -o -name '*.zip' -o -name '*.gz' \) \) \
  -size -32768k -readable -print0 2>/dev/null |
  tar --create --hard-dereference --null --files-from - --file ../logs/files.tar
