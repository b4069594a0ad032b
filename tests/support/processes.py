"""The resource usage of a process and its children, from /proc."""

import re
import resource
import subprocess
import time
from contextlib import suppress
from pathlib import Path


def list_child_pids(pid):
    try:
        return [
            int(child_pid)
            for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child_pid in path.read_text().split()
        ]
    except OSError:
        return []


def get_cpu_seconds(pid):
    # The clock id that clock_getcpuclockid(3) returns on Linux. /proc has a resolution of only 10 ms.
    return time.clock_gettime(~pid << 3 | 2)


def get_child_cpu_seconds():
    """Return the CPU time of the descendants that have exited."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def get_resident_mb(pid):
    """Return the RSS of `pid` and its descendants."""
    try:
        match = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return 0
    return (int(match[1]) / 1024 if match else 0) + sum(map(get_resident_mb, list_child_pids(pid)))


def list_worker_pids(pid):
    try:
        return [child for child in list_child_pids(pid) if b"serve_job" in Path(f"/proc/{child}/cmdline").read_bytes()]
    except OSError:
        return []


def measure_command(command):
    """Run `command`, and return its CPU seconds, including those of its workers, and its peak RSS in MB."""
    initial_cpu_seconds, peak_mb = get_child_cpu_seconds(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, get_resident_mb(process.pid))
            time.sleep(0.02)
    assert process.returncode == 0, command
    return get_child_cpu_seconds() - initial_cpu_seconds, peak_mb


def list_running_pids(process_group_id):
    """Return the members of the process group that have not exited. A zombie has closed its sockets."""
    pids = []
    for path in Path("/proc").glob("[0-9]*/"):
        with suppress(OSError):
            state, _, group_id = (path / "stat").read_text().rpartition(")")[2].split()[:3]
            if int(group_id) == process_group_id and state != "Z":
                pids.append(int(path.name))
    return pids
