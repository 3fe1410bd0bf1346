# shellcheck shell=bash
# Starts Stave's processes (ranks) in a Slurm allocation. Every job script sources this file, which
# reads these environment variables:
#
#   STAVE_HOME      the checkout (default: the folder that the job was submitted from)
#   STAVE_BIN       the program (default: build/stave in the checkout)
#   STAVE_LAUNCHER  srun (the default) or mpirun
#   STAVE_MPI       srun's --mpi (default: pmix)
#
# Why the job scripts have --extra-node-info=*:1: Slurm refuses --gpus-per-task unless the job has a
# number of tasks, but --ntasks=1 in a script would override the user's --nodes and
# --ntasks-per-node. --extra-node-info=*:1 asks only for one core in each socket, and as a side
# effect sets the number of tasks to one per node unless the user gives another.

# refuse MESSAGE: prints the message and exits with status 2, which means wrong usage.
refuse() {
    echo "job: error: $1" >&2
    exit 2
}

# choose_launch RANKS: sets the array `launch` to the words that start Stave on that many ranks.
choose_launch() {
    local ranks=$1 threads=${SLURM_CPUS_PER_TASK:-1}
    local program=${STAVE_BIN:-$STAVE_HOME/build/stave}
    [[ -x $program ]] || refuse "there is no program at $program; build it, or set STAVE_BIN"
    export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$threads}
    # The scripts' --gpus-per-task only sizes the allocation. If srun inherited it, Slurm would hide
    # a node's other cards from each task, and NCCL would fail to reach them. So a rank sees all the
    # job's cards on its node, and Stave gives it one.
    launch=(env -u SLURM_GPUS_PER_TASK -u SLURM_TRES_PER_TASK -u SLURM_TRES_BIND -u SLURM_GPU_BIND)
    case ${STAVE_LAUNCHER:-srun} in
    srun)
        launch+=(srun "--mpi=${STAVE_MPI:-pmix}" "--ntasks=$ranks" "--cpus-per-task=$threads"
            --kill-on-bad-exit)
        ((ranks == SLURM_NTASKS)) || launch+=("--nodes=$(nodes_for "$ranks")")
        ;;
    mpirun)
        prepare_mpirun
        launch+=(-u SLURM_CPUS_PER_TASK mpirun -np "$ranks" --bind-to none)
        ;;
    *) refuse "STAVE_LAUNCHER is $STAVE_LAUNCHER, but must be srun or mpirun" ;;
    esac
    launch+=("$program")
}

prepare_mpirun() {
    # Without these, mpirun waits many minutes for a node that is cut off. With them, 20 seconds.
    : "${OMPI_MCA_oob_tcp_keepalive_time:=5}" "${OMPI_MCA_oob_tcp_keepalive_intvl:=5}"
    : "${OMPI_MCA_oob_tcp_keepalive_probes:=3}"
    export OMPI_MCA_oob_tcp_keepalive_{time,intvl,probes}

    # mpirun has srun start one daemon a node, and its ranks would share that one task's card.
    ((${SLURM_GPUS_ON_NODE:-0})) || return 0
    [[ $SLURM_TASKS_PER_NODE != *,* ]] ||
        refuse "mpirun needs equal numbers of GPUs on all nodes; pass --ntasks-per-node to sbatch"
    export OMPI_MCA_plm_slurm_args=--gpus-per-node=$SLURM_GPUS_ON_NODE
    export PRTE_MCA_plm_slurm_args=$OMPI_MCA_plm_slurm_args # its name from Open MPI 5
}

# nodes_for RANKS: prints how many of the job's nodes hold that many of its tasks.
nodes_for() {
    local most=$(((SLURM_NTASKS + SLURM_JOB_NUM_NODES - 1) / SLURM_JOB_NUM_NODES))
    echo $((($1 + most - 1) / most))
}

[[ -n ${SLURM_JOB_ID:-} ]] || refuse "submit this script with sbatch"
# With --ntasks-per-node alone, some releases of Slurm leave the total unset.
: "${SLURM_NTASKS:=$((SLURM_JOB_NUM_NODES * ${SLURM_NTASKS_PER_NODE:-1}))}"
