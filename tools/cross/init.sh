#!/bin/sh
# SPDX-License-Identifier: MIT
# The guest's first process. It runs /src/command, leaves its exit status beside it, and powers off.
export PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 PYTHONPATH=/src/tools

busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t cgroup2 cgroup2 /sys/fs/cgroup
busybox mount -t tmpfs -o mode=755 tmpfs /run
mkdir /dev/pts /dev/shm
busybox mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
busybox hostname guest
busybox ip link set lo up
stty -opost

cd /src || exit
sh command
echo $? >status
sync
busybox poweroff -f
