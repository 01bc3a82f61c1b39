package policy

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"hivegate/policy/resolve"
	"hivegate/policy/scope"
)

// A precedent is the decision on a query that passed as it was written. It holds for
// the session's next query with the same basis, which is then not judged again.
type precedent struct {
	basis    *resolve.Basis
	client   scope.Client
	decision Decision
	memo     atomic.Value
}

// These bound the memory that precedents take, whatever the number of sessions.
const (
	maxPrecedents    = 2048
	maxPrecedentText = 8 << 10
)

// circumstances are what a decision rests on beside its policy, client and basis.
type circumstances struct {
	era, site uint64 // see Session.era and tuning.Site.Revision
	crowded   bool
	outline   uint64
}

var eras atomic.Uint64

// changed leaves the session's precedents behind.
func (s *Session) changed() { s.era = eras.Add(1) }

// circumstances reports false for a request that can neither follow a precedent nor set one.
func (p *Policy) circumstances(s *Session, r Request) (circumstances, bool) {
	if len(r.Overlay) > 0 || len(r.Text) > min(maxPrecedentText, int(p.config.MaxStatementSize)) || strings.Contains(r.Text, "${") {
		return circumstances{}, false
	}
	return circumstances{s.era, s.site.Revision(), p.config.Tuning.Crowded(r.Running), outline(r.Text)}, true
}

var outlineSeed = maphash.MakeSeed()

// outline hashes a text without its digits and strings. It only finds a candidate.
func outline(text string) uint64 {
	var hash maphash.Hash
	hash.SetSeed(outlineSeed)
	quoted := false
	for _, c := range []byte(text) {
		if quoted = quoted != (c == '\''); !quoted && (c < '0' || c > '9') {
			_ = hash.WriteByte(c)
		}
	}
	return hash.Sum64()
}

// followPrecedent returns the decision that judging the request would come to, or nil.
func (p *Policy) followPrecedent(c circumstances, s *Session, r Request) *Decision {
	known, ok := p.precedents.Get(c)
	if !ok || !sameClient(known.client, s.Client) || !s.names.Stands(known.basis, r.Text) {
		return nil
	}
	d := known.decision
	d.request, d.Text, d.Forward.Text = r, r.Text, r.Text
	d.Memo = &known.memo
	return &d
}

// setPrecedent passes over a decision with findings or edits, since they point into the text.
func (p *Policy) setPrecedent(c circumstances, s *Session, d *Decision) {
	if d.resolved == nil || len(d.Findings)+len(d.Rewritten)+len(d.ObservedRewrites)+len(d.Forward.Before) > 0 {
		return
	}
	if basis := d.resolved.Basis(); basis != nil {
		known := &precedent{basis: basis, client: s.Client, decision: *d}
		known.decision.resolved, known.decision.tuning = nil, nil // the trees, and through them the session
		p.precedents.Add(c, known)
	}
}

func sameClient(a, b scope.Client) bool {
	return a.User == b.User && a.Addr == b.Addr && slices.Equal(a.Groups, b.Groups)
}
