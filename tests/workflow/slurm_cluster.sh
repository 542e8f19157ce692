#!/bin/bash
# slurm_cluster.sh FOLDER accounting|none COMMAND...
# As root, in fresh network and mount namespaces: starts a cluster with a node in the partition `cpu`
# and one with two stand-in cards in `gpu`, runs COMMAND, and leaves every job's record in FOLDER/jobs.
set -euo pipefail
state=$1 accounting=$2
shift 2
host=$(hostname -s)
daemons=()
trap 'kill "${daemons[@]}"; wait' EXIT

start() {
  "${@:2}" &>"$state/$1.log" &
  daemons+=($!)
}
await() {
  for _ in {1..300}; do "$@" &>/dev/null && return; sleep 0.2; done
  tail "$state"/*.log >&2
  exit 1
}
nodes_are_idle() { [ "$(timeout 2 sinfo --noheader --format %t)" = idle ]; }

ip link set lo up
ip address add 127.0.0.2/8 dev lo # the resolver wants one address besides 127.0.0.1
mkdir -p "$state"/{controller,plain,cards}
mount --bind "$state" /etc/slurm # job steps ignore SLURM_CONF
mknod "$state/card0" c 1 3
mknod "$state/card1" c 1 5
echo "NodeName=cards Name=gpu File=$state/card[0-1]" >"$state/gres.conf"
cat >"$state/slurm.conf" <<EOF
ClusterName=recaudit
SlurmctldHost=$host(127.0.0.1)
NodeName=plain NodeHostname=$host NodeAddr=127.0.0.1 Port=7001 CPUs=4 RealMemory=20000
NodeName=cards NodeHostname=$host NodeAddr=127.0.0.1 Port=7002 CPUs=4 RealMemory=20000 Gres=gpu:2
PartitionName=cpu Nodes=plain Default=YES
PartitionName=gpu Nodes=cards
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
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
EOF

mungekey --keyfile "$state/key"
start munge munged --foreground --force --socket "$state/munge" --key-file "$state/key" \
  --pid-file "$state/munge.pid" --seed-file "$state/munge.seed"
await test -S "$state/munge"

if [ "$accounting" = accounting ]; then
  database=(--no-defaults --user=root --datadir="$state/database" --innodb-log-file-size=8M)
  mariadb-install-db "${database[@]}" --skip-test-db &>"$state/install.log"
  start database mariadbd "${database[@]}" --socket="$state/sql" --skip-grant-tables --bind-address=127.0.0.1
  await test -S "$state/sql"
  printf '%s\n' "AuthInfo=socket=$state/munge" "DbdHost=localhost" "PidFile=$state/dbd.pid" \
    StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StorageUser=root >"$state/slurmdbd.conf"
  chmod 600 "$state/slurmdbd.conf"
  printf '%s\n' AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=127.0.0.1 \
    "AccountingStoragePass=$state/munge" >>"$state/slurm.conf"
  start accounting slurmdbd -D
  await sacctmgr list cluster
fi

start controller slurmctld -D
start plain slurmd -D -N plain
start cards slurmd -D -N cards
await nodes_are_idle

status=0
"$@" || status=$?
scontrol --oneliner show jobs >"$state/jobs"
exit "$status"
