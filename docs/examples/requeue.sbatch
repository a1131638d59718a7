#!/bin/bash
# Runs a command, and requeues the job when its time runs out or when tracesift says that a retry may work.
#
#   sbatch --nodes=2 --time=24:00:00 requeue.sbatch torchrun ... train.py
#
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300

max_restarts=${MAX_RESTARTS:-3}
attempt=${SLURM_RESTART_COUNT:-0}
logs=logs/$SLURM_JOB_ID
mkdir -p "$logs/attempt_$attempt" || exit

# Only this shell gets USR1, which would kill torchrun. The command gets TERM, which torchrun passes on to its workers.
out_of_time=
trap 'out_of_time=yes; scancel --signal=TERM "$SLURM_JOB_ID"' USR1

# In the background, because a trap waits for a command in the foreground.
srun --kill-on-bad-exit "$@" >"$logs/attempt_$attempt/output.log" 2>&1 &
wait $!
status=$?

if [[ $out_of_time ]]; then
  wait
  echo "Attempt $attempt ran out of time."
  status=1
elif ((status == 0)); then
  exit 0
elif ! tracesift analyze --should-retry "$logs"; then
  echo "Not requeued: see above."
  exit "$status"
fi

if ((attempt >= max_restarts)); then
  echo "Not requeued: MAX_RESTARTS is $max_restarts."
  exit "$status"
fi
echo "Requeueing: restart $((attempt + 1)) of $max_restarts."
scontrol requeue "$SLURM_JOB_ID" || exit "$status"
