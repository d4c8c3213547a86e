#!/usr/bin/env bash
# Runs a command on the login node of a real Slurm cluster that lives only as long as the command.
# Usage, as root: ci/cluster.sh COMMAND...   for example   ci/cluster.sh srun -N 3 hostname
#
# The nodes n1, n2 and n3 each have their own network namespace, host name, /dev/shm and
# /run/scratch, and share all other files with this machine. `ssh NODE COMMAND` reaches them, so
# mpirun works across them too. Their network has no way out. All of it is inside one process
# namespace, so nothing can be left running.
set -euo pipefail
nodes=(n1 n2 n3)
state=/run/cluster

if [ "${1:-}" != --inside ]; then
  [ $# -gt 0 ] || { echo "Usage: $0 COMMAND..." >&2 && exit 2; }
  exec unshare --pid --net --uts --mount --mount-proc --kill-child bash "$0" --inside "$@"
fi
shift

make_network() {
  hostname login
  ip link set lo up
  ip link add switch up type bridge
  ip address add 10.200.0.100/24 dev switch
  printf '127.0.0.1 localhost\n10.200.0.100 login\n' >$state/hosts
  local node
  for node in "${nodes[@]}"; do
    ip netns add "$node"
    ip link add "to-$node" up master switch type veth peer name eth0 netns "$node"
    ip -n "$node" link set lo up
    ip -n "$node" address add "10.200.0.${node#n}/24" dev eth0
    ip -n "$node" link set eth0 up
    echo "10.200.0.${node#n} $node" >>$state/hosts
  done
  mount --bind $state/hosts /etc/hosts
}

# As the real one does, it starts from a fresh environment and hands its words to a shell.
make_ssh() {
  cat >$state/bin/ssh <<SSH
#!/bin/bash
while [[ \$1 == -* ]]; do shift; done
exec env -i PATH="\$PATH" HOME="\$HOME" \\
  nsenter --target "\$(cat $state/\$1.pid)" --net --uts --mount sh -c "\${*:2}"
SSH
  chmod +x $state/bin/ssh
}

configure_slurm() {
  head -c 256 /dev/urandom | install -m 400 /dev/stdin $state/munge.key
  echo CgroupPlugin=cgroup/v1 >$state/cgroup.conf # Naming one keeps slurmd from probing for cgroups.
  cat >"$SLURM_CONF" <<CONFIGURATION
ClusterName=kpmpi
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket=$state/munge.socket,cred_expire=5
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmdSpoolDir=/run/scratch/slurmd
SlurmdPidFile=/run/scratch/slurmd.pid
TmpFS=/run/scratch
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
LaunchParameters=use_interactive_step
ReturnToService=2
NodeName=n[1-3] CPUs=8
PartitionName=all Nodes=ALL Default=YES
CONFIGURATION
}

start_node() {
  ip netns exec "$1" unshare --uts --mount sh -ec "
    hostname $1
    mount -t tmpfs shm /dev/shm
    mount -t tmpfs scratch /run/scratch
    echo \$\$ >$state/$1.pid
    exec slurmd -D" </dev/null &>"$state/$1.log" &
}

# wait_until COMMAND...
wait_until() {
  for _ in $(seq 300); do
    ! "$@" 2>/dev/null || return 0
    sleep 0.1
  done
  echo "The cluster did not start:" >&2
  tail -n 20 $state/*.log >&2
  exit 1
}

all_nodes_are_idle() { [ "$(sinfo --noheader --states=idle --format=%D)" = ${#nodes[@]} ]; }

mount -t tmpfs run /run
mount -t tmpfs shm /dev/shm
mkdir -p $state/bin $state/controller /run/scratch
export SLURM_CONF=$state/slurm.conf PATH=$state/bin:$PATH:/usr/sbin
make_network
make_ssh
configure_slurm
munged --foreground --force --key-file=$state/munge.key --socket=$state/munge.socket \
  --pid-file=$state/munge.pid --seed-file=$state/munge.seed </dev/null &>$state/munge.log &
wait_until test -S $state/munge.socket
slurmctld -D </dev/null &>$state/controller.log &
wait_until grep -q 'Running as primary' $state/controller.log
for node in "${nodes[@]}"; do
  start_node "$node"
done
wait_until all_nodes_are_idle
"$@"
