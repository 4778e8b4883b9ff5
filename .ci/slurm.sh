#!/bin/bash
# A one-node Slurm cluster on loopback, for the tests of `sixfold batch --slurm`. Run as root, on Debian.
# It has no authentication, so any local user can run commands through it: use a machine of your own.
#
#   .ci/slurm.sh [start]   install the packages if need be, and start the daemons
#   .ci/slurm.sh stop
#
# It has folders and ports of its own, so a real cluster's configuration is neither read nor touched.
set -euo pipefail

folder=/run/sixfold-slurm
# Job scripts are run from the spool, and /run is often mounted noexec.
spool=/var/spool/sixfold-slurm
export SLURM_CONF=$folder/slurm.conf
export PATH=$PATH:/usr/sbin

install_packages() {
  if command -v slurmctld >/dev/null && command -v slurmd >/dev/null && command -v sbatch >/dev/null; then
    return
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    slurmctld slurmd slurm-client >/dev/null
}

write_configuration() {
  cat >"$SLURM_CONF" <<CONF
ClusterName=sixfold
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
StateSaveLocation=$folder/state
SlurmdSpoolDir=$spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
NodeName=node NodeAddr=127.0.0.1 NodeHostname=$(hostname -s) CPUs=2
PartitionName=main Nodes=node Default=YES State=UP
CONF
}

stop() {
  local daemon pid
  for daemon in slurmd slurmctld; do
    pid=$(cat "$folder/$daemon.pid" 2>/dev/null) || continue
    [[ $(cat "/proc/$pid/comm" 2>/dev/null) == "$daemon" ]] || continue
    kill "$pid"
    for _ in {1..100}; do
      [[ -e /proc/$pid/exe ]] || break
      sleep 0.1
    done
  done
  rm -rf "$folder" "$spool"
}

start() {
  # The daemons listen on the address of the host's name.
  if [[ $(getent ahostsv4 "$(hostname)") != 127.* ]]; then
    echo "slurm.sh: $(hostname) is not a loopback address, and this cluster must not face a network" >&2
    exit 1
  fi
  install_packages
  stop
  mkdir -p "$folder/state" "$spool"
  write_configuration
  slurmctld -c
  slurmd -N node
  for _ in {1..60}; do
    if [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; then
      echo "Slurm is up: export SLURM_CONF=$SLURM_CONF"
      return
    fi
    sleep 0.5
  done
  tail "$folder"/*.log >&2
  exit 1
}

case ${1:-start} in
  start) start ;;
  stop) stop ;;
  *)
    echo "usage: $0 [start|stop]" >&2
    exit 2
    ;;
esac
