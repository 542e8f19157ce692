#!/bin/bash
# one_node_slurm.sh FOLDER COMMAND...
# As root, in fresh network and mount namespaces: starts a cluster with partitions `cpu` and `gpu`,
# one stand-in card and no accounting, runs COMMAND, and leaves every job's record in FOLDER/jobs.
# Exits with 77 if the cluster does not come up.
set -euo pipefail
state=$1
shift
node=$(hostname -s)
daemons=()
trap 'kill "${daemons[@]}"; wait' EXIT

await() {
  for _ in {1..100}; do "$@" && return; sleep 0.2; done
  exit 77
}
node_is_idle() { [ "$(timeout 2 sinfo --noheader --partition gpu --format %t)" = idle ]; }

ip link set lo up
ip address add 127.0.0.2/8 dev lo # the resolver wants one address besides 127.0.0.1
mkdir -p "$state"/{controller,node}
mount --bind "$state" /etc/slurm # job steps ignore SLURM_CONF
mknod "$state/card" c 1 3
echo "Name=gpu File=$state/card" >"$state/gres.conf"
cat >"$state/slurm.conf" <<EOF
ClusterName=recaudit
SlurmctldHost=$node(127.0.0.1)
NodeName=$node NodeAddr=127.0.0.1 CPUs=4 RealMemory=20000 Gres=gpu:1
PartitionName=cpu Nodes=ALL Default=YES
PartitionName=gpu Nodes=ALL
GresTypes=gpu
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
AuthInfo=socket=$state/munge
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmdSpoolDir=$state/node
SlurmdPidFile=$state/node.pid
EOF

mungekey --keyfile "$state/key"
munged --foreground --force --socket "$state/munge" --key-file "$state/key" \
  --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" &>"$state/munge.log" &
daemons+=($!)
await test -S "$state/munge"
slurmctld -D &>"$state/controller.log" &
daemons+=($!)
slurmd -D &>"$state/node.log" &
daemons+=($!)
await node_is_idle

status=0
"$@" || status=$?
scontrol --oneliner show jobs >"$state/jobs"
exit "$status"
