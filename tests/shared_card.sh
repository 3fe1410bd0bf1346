#!/bin/sh
# Lets the ranks of a test use NCCL on one card: mpirun -np 2 tests/shared_card.sh PROGRAM ...
# NCCL refuses two ranks on a card, so each rank poses as a host of its own, reached by loopback.
export NCCL_HOSTID="stave-test-${OMPI_COMM_WORLD_RANK:?run this under mpirun}"
export NCCL_SOCKET_IFNAME=lo
exec "$@"
