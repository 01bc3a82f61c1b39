//go:build amd64 || arm64

package wire

import (
	"syscall"
	"unsafe"
)

// These skip the kernel's file layer, which read and write go through, and the
// scheduler's preparations for a call that blocks, which these never do.

func recv(fd uintptr, p []byte) (int, error) { return transmit(syscall.SYS_RECVFROM, fd, p, 0) }

func send(fd uintptr, p []byte) (int, error) {
	return transmit(syscall.SYS_SENDTO, fd, p, syscall.MSG_NOSIGNAL)
}

func transmit(trap, fd uintptr, p []byte, flags uintptr) (int, error) {
	n, _, errno := syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
