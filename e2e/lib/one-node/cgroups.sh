# shellcheck shell=bash
# The node's control groups, on cgroup v1 and v2 hosts.

# Named after the state folder, so that two clusters can share a machine.
CGROUP_NAME=one-node-$(cksum <<<"$STATE" | cut -d' ' -f1)
NEEDED_CONTROLLERS=(cpu memory pids)

is_cgroup_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# Prints CONTROLLERS:PATH for each v1 hierarchy of this process.
v1_hierarchies() { sed -n 's/^[1-9][0-9]*://p' /proc/self/cgroup; }

wanted_cgroups() {
  local controllers path
  if is_cgroup_v2; then
    # At the top, because a v2 group that holds processes cannot hand controllers down.
    echo "/sys/fs/cgroup/$CGROUP_NAME"
    return
  fi
  # Below the caller's own, so that the caller's limits bind the pods too.
  v1_hierarchies | while IFS=: read -r controllers path; do
    echo "/sys/fs/cgroup/${controllers#name=}${path%/}/$CGROUP_NAME"
  done
}

check_cgroups() {
  local controller group offered
  if is_cgroup_v2; then
    offered=$(</sys/fs/cgroup/cgroup.controllers)
    # Only the real root lacks cgroup.type, and only it may hold processes beside children.
    [[ ! -e /sys/fs/cgroup/cgroup.type || -z $(</sys/fs/cgroup/cgroup.procs) ]] ||
      die "This container's top cgroup holds processes, so it cannot give the test cluster its controllers."
  else
    offered=$(v1_hierarchies | cut -d: -f1)
  fi
  for controller in "${NEEDED_CONTROLLERS[@]}"; do
    grep -qw "$controller" <<<"$offered" || die "The test cluster needs the $controller cgroup controller."
  done
  while read -r group; do
    [[ -w ${group%/*} ]] || die "The test cluster needs to write to ${group%/*}."
  done < <(wanted_cgroups)
}

make_cgroups() {
  local group setting
  wanted_cgroups >"$STATE/cgroups"
  if is_cgroup_v2; then echo "${NEEDED_CONTROLLERS[@]/#/+}" >/sys/fs/cgroup/cgroup.subtree_control; fi
  while read -r group; do
    mkdir -p "$group"
    # A new v1 cpuset is empty, and takes no process.
    if [[ $group == /sys/fs/cgroup/cpuset/* ]]; then
      for setting in cpus mems; do cat "$group/../cpuset.$setting" >"$group/cpuset.$setting"; done
    fi
  done <"$STATE/cgroups"
}

join_cgroups() {
  local group
  while read -r group; do echo "$BASHPID" >"$group/cgroup.procs"; done <"$STATE/cgroups"
}

# A group cannot be removed while it holds a process, so this also waits for the node to end.
remove_cgroups() {
  local group
  [[ -e $STATE/cgroups ]] || return 0
  while read -r group; do
    [[ ! -d $group ]] || wait_for find "$group" -depth -type d -delete
  done <"$STATE/cgroups"
}

# Runs inside the node: shows it its own groups as the root.
mount_cgroups() {
  if is_cgroup_v2; then mount_cgroups_v2; else mount_cgroups_v1; fi
}

mount_cgroups_v1() {
  local controllers controller folder
  mount -t tmpfs none /sys/fs/cgroup
  for controllers in $(v1_hierarchies | cut -d: -f1); do
    folder=${controllers#name=}
    mount --mkdir -t cgroup -o "${controllers/#name=/none,name=}" none "/sys/fs/cgroup/$folder"
    [[ $folder == *,* ]] || continue
    for controller in ${folder//,/ }; do ln -s "$folder" "/sys/fs/cgroup/$controller"; done
  done
}

mount_cgroups_v2() {
  umount --lazy /sys/fs/cgroup
  mount -t cgroup2 none /sys/fs/cgroup
  wait_for grep -qw memory /sys/fs/cgroup/cgroup.subtree_control
}

# Moves the node's first processes aside, so that its v2 root can hand controllers to the pods.
# It runs outside the node, where all of them have a pid. It fails if one has just forked: retry it.
delegate_cgroups_v2() {
  local group=/sys/fs/cgroup/$CGROUP_NAME pid controllers
  mkdir -p "$group/init"
  for pid in $(<"$group/cgroup.procs"); do echo "$pid" >"$group/init/cgroup.procs"; done
  read -ra controllers <"$group/cgroup.controllers"
  echo "${controllers[@]/#/+}" >"$group/cgroup.subtree_control"
}
