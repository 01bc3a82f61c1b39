package wire

import (
	"cmp"
	"io"
	"net"
	"syscall"
)

// A direct is a cheaper way than package net to move a small message over TCP,
// where the system calls and their trappings are most of the work.
type direct struct {
	raw syscall.RawConn
	// prompt, if set, sends what the next Read is to get the answer to.
	prompt func() error

	// The calls under way. They are kept here so that none allocates.
	in, out    []byte
	got, sent  int
	failure    error
	tryReading func(fd uintptr) (done bool)
	trySending func(fd uintptr)
}

func newDirect(socket *net.TCPConn) *direct {
	d := &direct{}
	d.raw, _ = socket.SyscallConn() // it fails only for a nil connection
	d.tryReading = func(fd uintptr) bool {
		// An answer cannot be there yet, nor be missed: the wait for it is already armed.
		if prompt := d.prompt; prompt != nil {
			d.prompt, d.failure = nil, prompt()
			return d.failure != nil
		}
		d.got, d.failure = recv(fd, d.in)
		return d.failure != syscall.EAGAIN //nolint:errorlint // it is never wrapped
	}
	d.trySending = func(fd uintptr) { d.sent, _ = send(fd, d.out) }
	return d
}

func (d *direct) Read(p []byte) (int, error) {
	d.in = p
	err := d.raw.Read(d.tryReading)
	d.in, d.prompt = nil, nil
	switch err = cmp.Or(err, d.failure); {
	case err != nil:
		return 0, err
	case d.got == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return d.got, nil
}

// offer sends what the socket takes at once, and returns the rest. That needs no
// deadline, and an error will come again for whoever writes the rest.
func (d *direct) offer(p []byte) []byte {
	d.out, d.sent = p, 0
	_ = d.raw.Control(d.trySending)
	d.out = nil
	return p[max(d.sent, 0):]
}
