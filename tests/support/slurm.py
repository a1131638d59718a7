"""A real one-node Slurm on loopback, with its own key, ports and state."""

import contextlib
import getpass
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

NODE = "node01"
_PATH = os.pathsep.join((os.environ["PATH"], "/usr/sbin"))
_PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "srun", "scontrol", "scancel", "squeue", "sinfo")
# A requeued job waits for its credential to expire, which by default takes two minutes.
_CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 CPUs=64 RealMemory=64000
PartitionName=p Nodes={node} Default=YES State=UP
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=900
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherParams=OverMemoryKill
JobAcctGatherFrequency=task=1
MinJobAge=3600
FirstJobId=4101
ReturnToService=2
KillWait=3
MpiDefault=none
"""


def why_not():
    """Why no Slurm can run here, or None."""
    if missing := [name for name in _PROGRAMS if not shutil.which(name, path=_PATH)]:
        return f"no {missing[0]}: install Debian's slurmctld, slurmd, slurm-client and munge"
    with contextlib.suppress(OSError):
        if socket.gethostbyname(socket.gethostname()).startswith("127."):
            return None
    return "Slurm listens on the address of this machine's name, and that is not loopback"


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)
    return value


class Slurm:
    def __init__(self, folder):
        inherited = {name: value for name, value in os.environ.items() if not re.match("SLURM|SBATCH|SRUN", name)}
        self.env = inherited | {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": _PATH}

    def run(self, *command, cwd=None, check=True):
        words = list(map(str, command))
        return subprocess.run(words, cwd=cwd, env=self.env, check=check, capture_output=True, text=True).stdout.strip()

    def submit(self, *arguments, cwd):
        return self.run("sbatch", "--parsable", *arguments, cwd=cwd)

    def show(self, job):
        return dict(re.findall(r"(\w+)=(\S*)", self.run("scontrol", "show", "job", job)))

    def wait(self, job):
        """The job's fields, once it has left the queue."""
        until(lambda: job not in self.run("squeue", "-h", "-o", "%F").split(), seconds=480)
        return self.show(job)


@contextlib.contextmanager
def running_slurm():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, for the sockets' sake
        _configure(folder)
        slurm = Slurm(folder)

        def start(*command):
            log = stack.enter_context(open(folder / f"{command[0]}.out", "wb"))
            stack.enter_context(daemon := subprocess.Popen(command, env=slurm.env, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "-F", "-f", *(f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()))
        until((folder / "munge.sock").exists, 30)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", NODE)
        until(lambda: slurm.run("sinfo", "-h", "-o", "%t", check=False) == "idle", 60)
        try:
            yield slurm
        finally:
            slurm.run("scancel", "--partition=p")
            until(lambda: not slurm.run("squeue", "-h"), 60)


def _configure(folder):
    (folder / "state").mkdir()
    (folder / "spool").mkdir()
    (folder / "munge.key").write_bytes(os.urandom(64))
    (folder / "munge.key").chmod(0o600)
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = [one.getsockname()[1], other.getsockname()[1]]
    host = socket.gethostname().partition(".")[0]
    config = _CONFIG.format(host=host, node=NODE, ports=ports, user=getpass.getuser(), folder=folder)
    (folder / "slurm.conf").write_text(config)
