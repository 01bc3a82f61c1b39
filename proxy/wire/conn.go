package wire

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"
	"time"
)

// bufferSize holds most calls and control replies, and is all that an idle
// connection keeps.
const bufferSize = 2 << 10

// frameHeader is the size of the length before each SASL frame.
const frameHeader = 4

// A Conn carries messages in binary mode: bare at first, in frames once SASL
// has been negotiated. It may have one reader and one writer at a time.
type Conn struct {
	socket net.Conn
	direct *direct // nil unless the socket is plain TCP
	in     *bufio.Reader
	framed bool
	layer  Layer // nil unless frames are wrapped
}

// NewConn wraps a socket.
func NewConn(socket net.Conn) *Conn {
	c := &Conn{socket: socket}
	var source io.Reader = socket
	if tcp, ok := socket.(*net.TCPConn); ok {
		c.direct = newDirect(tcp)
		source = c.direct
	}
	c.in = bufio.NewReaderSize(source, bufferSize)
	return c
}

// Socket is the connection underneath, for deadlines, addresses and closing.
func (c *Conn) Socket() net.Conn { return c.socket }

// Reader gives access to what surrounds the protocol: a PROXY header, or HTTP.
func (c *Conn) Reader() *bufio.Reader { return c.in }

// Peek waits for the next byte and leaves it unread.
func (c *Conn) Peek() (byte, error) {
	b, err := c.in.Peek(1)
	if err != nil {
		return 0, err
	}
	return b[0], nil
}

// Quiet reports, without waiting, that the peer has neither hung up nor sent anything.
func (c *Conn) Quiet() (quiet bool) {
	socket := c.socket
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	raw, err := socket.(syscall.Conn).SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		quiet = errors.Is(err, syscall.EAGAIN)
	}) == nil && quiet
}

// Detach hands the connection, unread bytes included, to TLS or an HTTP server.
func (c *Conn) Detach() net.Conn {
	unread, _ := c.in.Peek(c.in.Buffered())
	return &detached{Conn: c.socket, unread: slices.Clone(unread)}
}

type detached struct {
	net.Conn
	unread []byte
}

func (d *detached) Read(p []byte) (int, error) {
	if len(d.unread) == 0 {
		return d.Conn.Read(p)
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// A TooLargeError reports a message that was not read to its end.
type TooLargeError struct {
	Limit int
	Call  Call // has only Method and Seq, and those only if they could be read
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the message is larger than the limit of %d bytes", e.Limit)
}

func tooLarge(start []byte, limit int) error {
	c, _ := parseEnvelope(start)
	return &TooLargeError{Limit: limit, Call: Call{Method: c.Method, Seq: c.Seq}}
}

// ReadCall reads the next call, which may span frames but must end with one.
// Once it has begun to arrive, the client has until patience runs out to finish it.
func (c *Conn) ReadCall(limit int, patience time.Duration) (Call, error) {
	if _, err := c.Peek(); err != nil {
		return Call{}, err
	}
	if call, ok := c.bufferedCall(limit); ok {
		return parseWhole(call)
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(patience))
	defer c.socket.SetReadDeadline(time.Time{}) //nolint:errcheck // the next read reports a closed socket

	var message []byte
	for s := (scanner{next: envelope}); !s.done(); {
		var err error
		if c.framed {
			message, err = c.appendFrame(message, &s, limit)
		} else {
			message, err = c.appendBare(message, &s, limit)
		}
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return Call{}, err
		}
	}
	return parseWhole(message)
}

// bufferedCall takes a call that came in one piece, as nearly all do, without
// the cost of a deadline.
func (c *Conn) bufferedCall(limit int) ([]byte, bool) {
	b, _ := c.in.Peek(c.in.Buffered())
	start := 0
	if c.framed {
		if start = frameHeader; c.layer != nil || Value(b).bytes() == nil {
			return nil, false
		}
		b = Value(b).bytes()
	}
	size := sizeOf(envelope, b)
	if size < 0 || size > limit || c.framed && size != len(b) {
		return nil, false
	}
	call := slices.Clone(b[:size])
	_, _ = c.in.Discard(start + size)
	return call, true
}

func (c *Conn) appendBare(message []byte, s *scanner, limit int) ([]byte, error) {
	if _, err := c.Peek(); err != nil {
		return nil, err
	}
	b, _ := c.in.Peek(c.in.Buffered())
	n, err := s.scan(b)
	if err != nil {
		return nil, err
	}
	message = append(message, b[:n]...)
	_, _ = c.in.Discard(n)
	if int64(len(message))+s.skip > int64(limit) {
		return nil, tooLarge(message, limit)
	}
	return message, nil
}

func (c *Conn) appendFrame(message []byte, s *scanner, limit int) ([]byte, error) {
	size, err := c.frameSize()
	if err != nil {
		return nil, err
	}
	if size > limit-len(message) {
		if len(message) == 0 && c.layer == nil && size > 0 {
			// Long enough for the envelope of any call, so that it can be answered.
			message, _ = c.in.Peek(min(size, 40))
		}
		return nil, tooLarge(message, limit)
	}
	frame, err := c.frame(size)
	if err != nil {
		return nil, err
	}
	switch n, err := s.scan(frame); {
	case err != nil:
		return nil, err
	case n < len(frame):
		return nil, malformed("%d bytes follow it in its frame", len(frame)-n)
	case message == nil:
		return frame, nil
	}
	return append(message, frame...), nil
}

func (c *Conn) frameSize() (int, error) {
	b, err := c.in.Peek(frameHeader)
	if err != nil {
		return 0, err
	}
	size := int32(binary.BigEndian.Uint32(b))
	if size < 0 {
		return 0, malformed("negative frame length %d", size)
	}
	_, _ = c.in.Discard(frameHeader)
	return int(size), nil
}

func (c *Conn) frame(size int) ([]byte, error) {
	frame, err := appendN(nil, c.in, size)
	if err != nil || c.layer == nil {
		return frame, err
	}
	if frame, err = c.layer.Unwrap(frame); err != nil {
		return nil, malformed("cannot unwrap a frame: %v", err)
	}
	return frame, nil
}

// appendN reads n more bytes. Memory grows as they arrive, so that a length
// alone commits little.
func appendN(b []byte, r io.Reader, n int) ([]byte, error) {
	for n > 0 {
		step := min(n, max(3*len(b), 32<<10))
		b = slices.Grow(b, step)
		if _, err := io.ReadFull(r, b[len(b):len(b)+step]); err != nil {
			return nil, err
		}
		b, n = b[:len(b)+step], n-step
	}
	return b, nil
}
