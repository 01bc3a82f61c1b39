package proxy

import (
	"bytes"

	"hivegate/proxy/wire"
)

// An attempt is a session's latest call, if that was a statement over HTTP.
type attempt struct {
	call   []byte
	done   chan struct{}
	answer wire.Reply
	err    error
}

// executeOnce gives a repeated request the answer to the first. The JDBC driver
// repeats one whose connection closed unanswered, although it may be running.
// It numbers its calls, so the same bytes twice in a row are never two statements.
func (c *caller) executeOnce(s *session, call *wire.Call) (wire.Reply, error) {
	if call.Seq <= 1 { // a client that does not number its calls
		return c.execute(s, call)
	}
	mine := &attempt{call: call.Bytes, done: make(chan struct{}), err: errNoSession}
	for {
		last := s.last.Load()
		if last != nil && bytes.Equal(last.call, call.Bytes) {
			if <-last.done; !is[*wire.RejectedError](last.err) { // after a 401 nothing has run
				return last.answer, last.err
			}
		}
		if s.last.CompareAndSwap(last, mine) {
			break
		}
	}
	defer close(mine.done)
	mine.answer, mine.err = c.execute(s, call)
	return mine.answer, mine.err
}
