package resolve

import (
	"slices"
	"strings"

	"hivegate/policy/catalog"
	"hivegate/policy/hiveql"
)

// A Basis is all that has been read of a query and of the server: the text but for
// its sealed literals, and the tables that it names.
type Basis struct {
	text    string
	blanks  []hiveql.Span // in order
	lookups []catalog.Lookup
	studies []study
}

type study struct {
	table  *catalog.Table
	column string
}

// Basis returns what any conclusion so far drawn from r rests on. It is nil for
// anything but a query, and if some of that could change unnoticed.
func (r *Result) Basis() *Basis {
	if !r.Query() || r.fleeting || r.ns.DryRun || !r.ns.unchanged(r.Lookups) {
		return nil
	}
	b := &Basis{text: r.Text, lookups: r.Lookups, studies: r.studies}
	for _, s := range r.sealed {
		b.blanks = append(b.blanks, s.node.Span)
	}
	slices.SortFunc(b.blanks, func(x, y hiveql.Span) int { return x.Start - y.Start })
	b.blanks = slices.Compact(b.blanks)
	return b
}

// Stands reports whether a text has the same Basis, given that the session is as it
// was. If so, it repeats the requests for statistics, which expire or are put off.
func (ns *Namespace) Stands(b *Basis, text string) bool {
	if !b.fits(text) || !ns.unchanged(b.lookups) {
		return false
	}
	for _, s := range b.studies {
		ns.study(s)
	}
	return true
}

// fits reports whether text differs only in the blanks, each of which still holds
// a plain number or a plain string. A server then splits it into the same tokens.
func (b *Basis) fits(text string) bool {
	from := 0
	for _, blank := range b.blanks {
		rest, same := strings.CutPrefix(text, b.text[from:blank.Start])
		n := plainLiteral(rest)
		if !same || n == 0 || (rest[0] == '\'') != (b.text[blank.Start] == '\'') {
			return false
		}
		text, from = rest[n:], blank.End
	}
	return text == b.text[from:]
}

// unchanged reports whether the cache still holds the very tables that were looked up.
func (ns *Namespace) unchanged(lookups []catalog.Lookup) bool {
	cache, caching := ns.tables.(catalog.Caching)
	return !slices.ContainsFunc(lookups, func(l catalog.Lookup) bool {
		return !caching || l.Table == nil || ns.unsure[l.Name] || cache.Cached(l.Name) != l.Table
	})
}
