package proxy

import (
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"hivegate/proxy/wire"
)

// A caller is where calls come from: a binary connection, or one HTTP request.
type caller struct {
	g *Gateway
	peer
	mechanism string
	login     login
	recorded  bool // the login is in the audit trail; otherwise each OpenSession puts it there

	// In binary mode:
	channel  *channel              // where its login was last accepted; may be nil
	sessions map[*session]struct{} // those that it has used; guarded by g.mu

	// In HTTP mode:
	header http.Header // to pass on
	doAs   string
	cookie string // to hand out with the reply
	// vouched is when the login was last seen with credentials, if it has come with only a cookie.
	vouched time.Time
}

func (c *caller) overHTTP() bool { return c.header != nil }

// A responder carries the answer to a call. An error from it ends the connection.
type responder interface {
	send(*wire.Message) error
	fail(*wire.Call, error) error
}

func reply(out responder, r wire.Reply) error {
	m := wire.Whole(r)
	return out.send(&m)
}

// busyCalls is how many calls in flight suggest that some are waiting for a core.
const busyCalls = 4

// giveWay lets other calls go first, under load. Otherwise it would wake a thread for nothing.
func (g *Gateway) giveWay() {
	if g.calls.Load() > busyCalls {
		runtime.Gosched()
	}
}

// serve answers one call.
func (c *caller) serve(call *wire.Call, out responder) error {
	c.g.calls.Add(1)
	defer c.g.calls.Add(-1)
	var answer wire.Reply
	var err error
	switch call.Subject {
	case wire.Unknown: // clients try other servers' methods first, and expect exactly this
		answer = call.Throw(thrift.UNKNOWN_METHOD, "Invalid method name: '"+call.Method+"'")
	case wire.None:
		answer, err = c.openSession(call)
	default:
		var s *session
		var op *operation
		if s, op, err = c.enter(call); err != nil {
			break
		}
		defer s.exit()
		s.awaitAhead()
		if op == nil {
			answer, err = c.onSession(s, call)
			break
		}
		op.follow(1)
		defer op.follow(-1)
		if fetchesRows(call) {
			return op.fetch(c, call, out)
		}
		answer, err = op.control(c, call)
	}
	if err != nil {
		return out.fail(call, err)
	}
	return reply(out, answer)
}

func (c *caller) onSession(s *session, call *wire.Call) (wire.Reply, error) {
	switch call.Method {
	case "ExecuteStatement":
		if c.overHTTP() {
			return c.executeOnce(s, call)
		}
		return c.execute(s, call)
	case "CloseSession":
		return c.closeSession(s, call)
	case "GetInfo":
		return s.exchange(c, call.Bytes)
	case "SetClientInfo":
		s.record.ClientInfo(call.Request.Map(2))
		return s.exchange(c, call.Bytes)
	case "GetDelegationToken", "CancelDelegationToken", "RenewDelegationToken":
		// A token would let its holder past the gateway, under a name of their choosing.
		s.record.Call(call.Method, "refused")
		return nil, errTokens
	case "UploadData", "DownloadData":
		if !c.g.observe {
			s.record.Call(call.Method, "refused")
			return nil, failf(stateRefused, "hivegate refused %s: it cannot check what that call runs. Use SELECT, INSERT or LOAD DATA.", call.Method)
		}
		s.record.Call(call.Method, call.Request.Text(2))
	default:
		s.record.Call(call.Method, target(call.Request))
	}
	answer, err := s.exchange(c, call.Bytes)
	if err == nil {
		(&operation{session: s}).register(answer.Response())
	}
	return answer, err
}

// target joins the names in a metadata call, such as a schema and a table.
func target(request wire.Value) string {
	var names []string
	for id := int16(2); id <= 7; id++ {
		if name := request.Text(id); name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ".")
}
