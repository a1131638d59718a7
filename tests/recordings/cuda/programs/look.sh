# Starts a job, and looks at it in every way once it has reached step 4. Arguments: the job's command.
mkdir -p out/recorder out/native
export TIMEOUT=600 TORCH_NCCL_TRACE_BUFFER_SIZE=20
export TORCH_NCCL_DEBUG_INFO_TEMP_FILE=out/recorder/trace_ TORCH_NCCL_DEBUG_INFO_PIPE_FILE=ask_
set -m
"$@" >job.log 2>&1 &
job=$!
for _ in $(seq 90); do grep -q 'step 4' job.log || sleep 1; done
sleep 4
ranks=$(cat /proc/$job/task/*/children)
for number in 1 2; do
    timeout 20 py-spy dump --nonblocking --subprocesses --pid $job >dump$number.txt
    sleep 3
done
cp dump1.txt out/once.txt
cat dump1.txt dump2.txt >out/twice.txt
for pid in $ranks; do
    rank=$(tr '\0' '\n' </proc/$pid/environ | sed -n 's/^RANK=//p')
    timeout 20 py-spy dump --native --pid $pid >out/native/rank$rank.txt
done
for pipe in ask_*.pipe; do timeout 2 sh -c "echo 1 >$pipe"; done
sleep 3
for pid in $ranks; do kill -USR1 $pid; sleep 1; done
cp job.log out/faulthandler.log
lines=$(wc -l <job.log)
kill -INT $job
for _ in $(seq 45); do kill -0 $job 2>/dev/null && sleep 1; done
{ grep -m4 ' step ' job.log; tail -n +$((lines + 1)) job.log; } >out/ctrl-c.log
for pid in $ranks $job; do kill -KILL -- -$pid 2>/dev/null; done
