#!/usr/bin/env bash
# bad_input.sh BLUR: the blur example refuses each bad file or argument with exit code 1 and the cause.
set -euo pipefail
blur=$1
export CUBELET_DEVICE=check LC_ALL=C

refuses() {
  local expected=$1 message status=0
  shift
  message=$("$blur" "$@" 2>&1) || status=$?
  if [[ $status != 1 || $message != *"$expected"* ]]; then
    echo "blur $*: wanted exit code 1 and \"$expected\", but got $status and \"$message\""
    exit 1
  fi
}

head -c 100 picture.png >cut.png
# The width, at byte 16, becomes 2^20.
{ head -c 16 picture.png && printf '\0\020\0\0' && tail -c +21 picture.png; } >huge.png
printf 'words' >words.png
: >empty.png

refuses "usage: blur INPUT"
refuses "cannot read 'absent.png': No such file" absent.png out.png
refuses "cannot read '.': Is a directory" . out.png
for file in cut.png huge.png words.png empty.png; do
  refuses "image from '$file': " $file out.png
done
refuses "cannot write 'absent/out.png': No such file" picture.png absent/out.png 1
refuses "'3x' is not a whole number from 1 to 64" picture.png out.png 3x
refuses "'65' is not a whole number from 1 to 64" picture.png out.png 65
