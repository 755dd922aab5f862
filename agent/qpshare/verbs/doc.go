// Package verbs puts a bulk task and its small sharers on one reliable connected
// queue pair (QP), through libibverbs and librdmacm.
//
// A [Conn] carries the bulk task's RDMA WRITEs straight from registered memory,
// and a qpshare.Mux whose tagged frames go as SENDs. A QP does its work in the
// order of posting, so bulk work is posted only a few chunks ahead, and a SEND
// overtakes all the rest.
//
// The package needs Linux, cgo, the two libraries' headers and the build tag
// "verbs". It is tested on Soft-RoCE, and has not run on a hardware NIC.
package verbs
