package policy

import "context"

// DecideAfresh is Decide without precedents.
func (p *Policy) DecideAfresh(ctx context.Context, s *Session, r Request) *Decision {
	return p.decide(ctx, s, r, retreat{})
}
