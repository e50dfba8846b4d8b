"""Each script runs to the end, against stand-ins for the scheduler and for jaxsent itself."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

LAUNCH = Path(__file__).parents[2] / "launch"
STAND_INS = {
    # Passes the check of its version, makes a virtual environment, and logs pip's arguments.
    "python3": """
        case $2 in
          venv) mkdir -p "$3/bin" && for n in python pip; do cp "$0" "$3/bin/$n"; done
                cp "$(dirname "$0")/jaxsent" "$3/bin" ;;
          pip) echo "installed ${6##*/}" >>"$LOG" ;;
        esac""",
    "jaxsent": """(IFS='|' && echo "jaxsent|$*") >>"$LOG"
        [ -z "${JAX_LOCAL_DEVICE_IDS:-}" ] || for id in ${JAX_LOCAL_DEVICE_IDS//,/ }; do
          IFS=, read -ra visible <<<"$CUDA_VISIBLE_DEVICES"
          echo "task $SLURM_PROCID node $SLURM_NODEID gpu ${visible[$id]:?}" >>"$VM/gpus"
        done""",
    "sbatch": """
        while [[ $1 == -* ]]; do
          echo "sbatch $1" >>"$LOG"
          case $1 in
            --array=*) export SLURM_ARRAY_TASK_ID=3 ;;
            --nodes=*) nodes=${1#*=} ;;
            --ntasks-per-node=*) tasks=${1#*=} ;;
            --gpus-per-node=* | --gres=*) gpus=${1##*[=:]} ;;
            --gpus-per-task=*) export SLURM_GPUS_PER_TASK=${1#*=} ;;
            --cpus-per-task=*) export SLURM_CPUS_PER_TASK=${1#*=} ;;
          esac
          shift
        done
        export SLURM_NTASKS=$((${nodes:=1} * ${tasks:=1})) TASKS=$tasks
        export SLURM_GPUS_ON_NODE=${gpus:-$((tasks * SLURM_GPUS_PER_TASK))}
        export SLURM_STEP_TASKS_PER_NODE="$tasks(x$nodes)"
        cp "$1" "$VM/spooled" && bash "$VM/spooled" "${@:2}" """,
    # A task sees its node's GPUs or, with --gpus-per-task, only its own.
    "srun": """
        [ "$SRUN_CPUS_PER_TASK" = 4 ]
        for task in $(seq 0 $((SLURM_NTASKS - 1))); do
          place=$((task % TASKS)) count=${SLURM_GPUS_PER_TASK:-$SLURM_GPUS_ON_NODE}
          first=$((place * ${SLURM_GPUS_PER_TASK:-0}))
          SLURM_PROCID=$task SLURM_NODEID=$((task / TASKS)) SLURM_LOCALID=$place \\
            CUDA_VISIBLE_DEVICES=$(seq -s, $first $((first + count - 1))) "${@:2}"
        done""",
    "gcloud": """
        case $4 in
          scp) cp "$5" "$VM/${6#*:}" ;;
          ssh) echo "ssh ${*:5:3}" >>"$LOG" && cd "$VM" && bash -c "${8#--command=}" ;;
        esac""",
}
AWKWARD = "--data=it's $(a file).csv"


@pytest.fixture
def launch(tmp_path):
    source, programs, log = tmp_path / "source", tmp_path / "bin", tmp_path / "log"
    shutil.copytree(LAUNCH, source / "launch")
    (source / "pyproject.toml").touch()
    os.utime(source / "pyproject.toml", (0, 0))
    for folder in programs, tmp_path / "vm":
        folder.mkdir()
    for name, script in STAND_INS.items():
        (programs / name).write_text(f"#!/usr/bin/env bash\nset -e\n{script}\n")
        (programs / name).chmod(0o755)
    env = {"PATH": f"{programs}:{os.environ['PATH']}", "LOG": log, "VM": tmp_path / "vm"}
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in ["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]:
        subprocess.run([*git, *command], env=env, check=True)

    def run(script, *arguments):
        log.write_text("")
        command = [source / "launch" / script, *arguments]
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        return result, log.read_text().splitlines()

    return run


def test_one_machine_installs_once(launch):
    assert launch("local.sh", "train", AWKWARD)[1] == [
        "installed source",
        f"jaxsent|train|{AWKWARD}",
    ]
    assert launch("local.sh", "gradcheck")[1] == ["jaxsent|gradcheck"]


def test_a_slurm_array(launch):
    _, log = launch("slurm.sh", "--array=0-4", "--", "train", "--seed={}", AWKWARD)
    assert {"installed source[cuda]", "sbatch --gpus-per-node=1", "sbatch --requeue"} < set(log)
    assert log[-1] == f"jaxsent|train|--device=gpu|--seed=3|{AWKWARD}"


def test_a_slurm_job_of_several_tasks(launch):
    _, log = launch("slurm.sh", "--ntasks-per-node=2", "--gres=gpu:2", "--", "train")
    assert "sbatch --gpus-per-node=1" not in log
    assert log[-1] == "jaxsent|train|--device=gpu|--distributed"


DOCUMENTED = re.findall(
    r"^launch/slurm.sh (.*)", (LAUNCH.parent / "docs/scale.md").read_text(), re.M
)


@pytest.mark.parametrize("line", DOCUMENTED)
def test_each_documented_layout_gives_every_gpu_to_one_task(launch, tmp_path, line):
    def number(option, default):
        return int(found[1]) if (found := re.search(f"--{option}=(\\d+)", line)) else default

    nodes, tasks = number("nodes", 1), number("ntasks-per-node", 1)
    gpus = number("gpus-per-node", tasks * number("gpus-per-task", 1))
    result, _ = launch("slurm.sh", *line.split())
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "vm/gpus").read_text().splitlines() == [
        f"task {node * tasks + gpu * tasks // gpus} node {node} gpu {gpu}"
        for node in range(nodes)
        for gpu in range(gpus)
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--nodes=2 -- reproduce treebank", "Only train"),
        ("--nodes=2 -- train --sweep=seed=0,1", "Only train"),
        ("--ntasks-per-node=2 -- train", "cannot share 1 GPUs"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(launch, line, message):
    result, log = launch("slurm.sh", *line.split())
    assert (result.returncode, message in result.stderr) == (2, True)
    assert not [entry for entry in log if entry.startswith("jaxsent")]


def test_on_a_tpu_vm_the_rest_runs_on_one_host(launch):
    _, log = launch("tpu.sh", "mine", "--zone=z", "--", "gradcheck")
    assert (log[0], log[-1]) == ("ssh mine --worker=0 --zone=z", "jaxsent|gradcheck|--device=cpu")


def test_on_a_tpu_pod_the_rest_runs_on_the_host_that_has_the_model(launch):
    out = launch("tpu.sh", "--dry-run", "mine", "--worker=3", "--", "evaluate")[0].stdout
    assert set(re.findall(r"--worker=\w+", out)) == {"--worker=3"}


def test_slurm_is_not_given_both_ways_to_count_cpus(launch):
    for options, count in ([], 1), (["--cpus-per-gpu=8"], 0):
        out = launch("slurm.sh", "--dry-run", *options, "--", "train")[0].stdout
        assert out.count("--cpus-per-task") == count


def test_a_tpu_vm(launch):
    assert launch("tpu.sh", "mine", "--zone=z", "--", "train", AWKWARD)[1] == [
        "ssh mine --worker=all --zone=z",
        "installed jaxsent-source[tpu]",
        f"jaxsent|train|--device=tpu|--distributed|{AWKWARD}",
    ]


@pytest.mark.parametrize(
    ("command", "shown"),
    [("local.sh", "jaxsent train"), ("slurm.sh --", "sbatch"), ("tpu.sh mine --", "tpu-vm ssh")],
)
def test_a_dry_run_only_prints(launch, tmp_path, command, shown):
    script, *options = command.split()
    result, log = launch(script, "--dry-run", *options, "train")
    assert (result.returncode, log, shown in result.stdout) == (0, [], True)
    assert not (tmp_path / "source" / ".venv").exists()


@pytest.mark.parametrize("script", ["slurm.sh", "tpu.sh"])
def test_missing_arguments_get_the_usage(launch, script):
    result, _ = launch(script, "train")
    assert (result.returncode, result.stderr[:14]) == (2, "usage: launch/")
