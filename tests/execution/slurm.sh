#!/usr/bin/env bash
# A single-node SLURM in the folder $1. Run it in network and mount namespaces of its own.
set -euo pipefail
state=$1
host=$(hostname -s)

ip link set lo up
ip addr add 127.0.0.2/8 dev lo
mkdir -p "$state"/{etc,controller,node} /etc/slurm /run/munge
mount --bind "$state/etc" /etc/slurm
mount -t tmpfs -o mode=755 tmpfs /run/munge

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MpiDefault=none
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=32000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF

(umask 077 && head -c 64 /dev/urandom >"$state/munge.key")
munged --foreground --force --key-file "$state/munge.key" --seed-file "$state/munge.seed" &
until munge -n >/dev/null 2>&1; do sleep 0.1; done
slurmctld -D &
slurmd -D &
until [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; do sleep 0.2; done
touch "$state/ready"
wait
