#!/usr/bin/env bash
# power_on.sh IMAGE FOLDER PID NAME CGROUP...: boot a server in the user and network namespaces of the process PID.
# This runs as the machine's root, in a private mount namespace that ends with the server.
set -euo pipefail
image=$1 folder=$2 holder=$3 name=$4
shift 4

# This runs as process 1 of the server, and as its root user, who has no rights on the machine.
become_init() {
    local root=$1 name=$2 hierarchy options
    shift 2
    hostname "$name"
    mount --rbind "$root" "$root"
    cd "$root"
    mount -t proc proc proc
    mount --bind proc/sys proc/sys
    mount --bind proc/sys/net proc/sys/net
    mount -o remount,bind,ro proc/sys
    mount -t sysfs sysfs sys
    mount -o remount,bind,ro sys
    mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
    for hierarchy; do
        mkdir "sys/fs/cgroup/$hierarchy"
        case $hierarchy in
        unified) options=(-t cgroup2) ;;
        systemd) options=(-t cgroup -o "none,name=systemd") ;;
        *) options=(-t cgroup -o "$hierarchy") ;;
        esac
        mount "${options[@]}" cgroup "sys/fs/cgroup/$hierarchy"
    done
    mount -o remount,bind,ro sys/fs/cgroup
    mkdir dev/pts dev/shm
    mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    pivot_root . mnt
    umount --lazy /mnt
    mount --make-rshared /
    exec env -i container=other /lib/systemd/systemd
}

hierarchies=()
for cgroup; do
    echo $$ >"$cgroup/cgroup.procs"
    cgroup=${cgroup#/sys/fs/cgroup/}
    hierarchies+=("${cgroup%%/*}")
done

# The disk is mounted on a folder that the server's root user can reach.
root=/media
owner=$(stat -c %u "$image")
cd "$folder"
mount -t overlay overlay -o "lowerdir=$image,upperdir=upper,workdir=work" "$root"
mount --no-canonicalize --bind var "$root/var"
mount -t tmpfs -o "mode=755,uid=$owner,gid=$owner" tmpfs "$root/dev"
cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev/"
mkdir "$root/dev/disk"
mount --no-canonicalize --bind disk "$root/dev/disk"
touch "$root/dev/console"
mount --no-canonicalize --bind console.log "$root/dev/console"
cd /

exec nsenter --target "$holder" --user --net unshare --mount --pid --uts --ipc --cgroup --fork --kill-child \
    bash -euc "$(declare -f become_init); become_init \"\$@\"" - "$root" "$name" "${hierarchies[@]}"
