#!/usr/bin/env bash
# usage: launch/tpu.sh [--dry-run] TPU_NAME [GCLOUD_OPTIONS] -- JAXSENT_ARGUMENTS
# Copies the last commit to every host of a TPU VM, installs it, and runs jaxsent there. Paths are
# on the VM, relative to its home folder, and JAX's process 0 writes the work directory. It
# names its host, which need not be worker 0, so give --worker=N to a later command that reads it.
# TPU images come with Python 3.10, so PYTHON names the VM's Python 3.11 or later.
#
#   launch/tpu.sh my-tpu --zone=us-central1-a -- train --config=sst_rntn --workdir=runs/rntn
set -euo pipefail
source "$(dirname "$0")/environment.sh"
split_arguments "$@"
[ ${#options[@]} -gt 0 ] || fail "name the TPU before --"
name=${options[0]}
options[0]=--worker=all

flags=(--device=tpu) alone=() worker=
if [ "${arguments[0]}" = train ] && [[ " ${arguments[*]}" != *" --sweep"* ]]; then
  flags+=(--distributed)
else # Nothing else spans hosts, so it runs on one, as if that one's chips were all.
  for option in "${options[@]:1}"; do
    case $option in --worker=*) worker=$option ;; esac
  done
  options[0]=${worker:---worker=0} alone=(TPU_PROCESS_BOUNDS=1,1,1)
  [ "${arguments[0]}" != gradcheck ] || flags=(--device=cpu) # A TPU has no float64.
fi
remote=$(printf '%q ' env ${alone[@]+"${alone[@]}"} "EXTRAS=tpu${EXTRAS:+,$EXTRAS}" "PYTHON=${PYTHON:-python3}" \
  jaxsent-source/launch/local.sh "${arguments[0]}" "${flags[@]}" "${arguments[@]:1}")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
step git -C "$root" archive --prefix=jaxsent-source/ --output="$scratch/jaxsent.tar" HEAD
step gcloud compute tpus tpu-vm scp "$scratch/jaxsent.tar" "$name:jaxsent.tar" "${options[@]}"
step gcloud compute tpus tpu-vm ssh "$name" "${options[@]}" --command="tar xf jaxsent.tar && $remote"
