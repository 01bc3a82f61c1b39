package proxy

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"hivegate/proxy/wire"
)

// sockets carry calls in binary mode. One connection is the rule. A call that
// finds it busy, such as a cancel during a long statement, dials another.
type sockets struct {
	*channel
	maxIdle time.Duration // after which a link is not used again, unless zero

	mu     sync.Mutex
	links  []*link
	closed bool
}

const (
	// spareLinks is how many connections a channel keeps without need.
	spareLinks = 2
	// freshLink is how long after its last reply a connection is trusted to be open.
	freshLink = 100 * time.Millisecond
)

type link struct {
	*wire.Conn
	busy        bool
	used        time.Time
	interrupted bool
	// anchor is set once a session has been opened on it. The server would
	// close that session if the link closed.
	anchor bool
	// ctx is that of its latest call, which is nearly always that of the next.
	ctx     context.Context
	unwatch func() bool
}

func (s *sockets) connect(ctx context.Context) error {
	l, err := s.take(ctx)
	if err == nil {
		s.put(l, true)
	}
	return err
}

func (s *sockets) roundTrip(ctx context.Context, call []byte, use func(*wire.Message) error) error {
	l, err := s.take(ctx)
	if err != nil {
		return err
	}
	l.anchor = l.anchor || wire.Opens(call)
	ready := false
	defer func() { s.put(l, ready) }()
	var m wire.Message
	if err = s.send(l, call); err == nil {
		m, err = l.ReadReply()
	}
	if err == nil {
		err = use(&m)
	}
	if err != nil {
		return s.broken(ctx, true, err)
	}
	ready = m.Finished()
	return nil
}

func (s *sockets) send(l *link, request []byte) error {
	return l.Ask(request, s.g.settings.Load().Timeouts.Stall)
}

// take lends a link, whose waits end with ctx.
func (s *sockets) take(ctx context.Context) (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.idle()
	if l == nil && ctx.Err() == nil {
		conn, err := s.logInUnlocked(ctx)
		if err != nil {
			return nil, s.broken(ctx, false, err)
		}
		l = &link{Conn: conn, used: time.Now(), unwatch: func() bool { return false }}
		s.links = append(s.links, l)
	}
	if err := ctx.Err(); err != nil {
		if l != nil && s.closed {
			s.drop(l)
		}
		return nil, s.broken(ctx, false, err)
	}
	if l.busy = true; l.ctx != ctx {
		l.unwatch()
		l.ctx, l.unwatch = ctx, context.AfterFunc(ctx, func() { s.interrupt(l, ctx) })
	}
	return l, nil
}

func (s *sockets) logInUnlocked(ctx context.Context) (*wire.Conn, error) {
	s.mu.Unlock()
	defer s.mu.Lock()
	return s.logIn(ctx)
}

// idle passes over links that the server has closed, as it does when it
// restarts. A statement sent on one could not be told from one that had run.
func (s *sockets) idle() *link {
	for {
		i := slices.IndexFunc(s.links, func(l *link) bool { return !l.busy })
		if i < 0 {
			return nil
		}
		l := s.links[i]
		if age := time.Since(l.used); age < freshLink || (s.maxIdle == 0 || age < s.maxIdle) && l.Quiet() {
			return l
		}
		s.drop(l)
	}
}

func (s *sockets) interrupt(l *link, ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.busy && l.ctx == ctx {
		l.interrupted = true
		_ = l.Socket().SetDeadline(longAgo)
	}
}

// put takes a link back. One that is not ready was left in the middle of a call.
func (s *sockets) put(l *link, ready bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch ready = ready && !l.interrupted; {
	case s.closed, !l.anchor && (!ready || len(s.links) > spareLinks):
		s.drop(l)
	case ready:
		l.busy, l.used = false, time.Now()
	default: // of no more use, but other sessions may hang on it
		l.ctx = nil
		_ = l.Socket().SetReadDeadline(time.Time{})
		go s.park(l)
	}
}

// park discards what comes over a link until the server or the channel closes it.
func (s *sockets) park(l *link) {
	_, _ = io.Copy(io.Discard, l.Socket())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(l)
}

func (s *sockets) drop(l *link) {
	l.unwatch()
	_ = l.Socket().Close()
	s.links = slices.DeleteFunc(s.links, func(other *link) bool { return other == l })
}

func (s *sockets) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for len(s.links) > 0 {
		s.drop(s.links[0])
	}
}
