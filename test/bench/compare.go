package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"hivegate/test/servers"
)

// rates are each contender's units a second, by round.
type rates map[string][]float64

// ratio compares within each round, so that the machine's moods cancel out.
func (r rates) ratio(a, b string) float64 {
	ratios := slices.Clone(r[a])
	for i := range ratios {
		ratios[i] /= r[b][i]
	}
	return servers.Median(ratios)
}

// compare runs each workload through all that can carry a transport, and prints how they did.
func compare(ctx context.Context, t transport, workloads ...workload) (results []rates, err error) {
	f, err := newField(ctx, t)
	defer f.stop()
	names := []string{direct, haproxy, decoding, hivegate}
	for _, name := range names {
		if err == nil && (name != direct || !t.tls && t.policy == "") && (name != decoding || t == plain) {
			_, err = f.enter(ctx, name)
		}
	}
	for _, w := range workloads {
		if err == nil {
			var r rates
			r, err = f.race(ctx, w)
			results = append(results, r)
		}
	}
	return results, err
}

// A runner is a contender with a workload's connections open.
type runner struct {
	*contender
	steps []func() (float64, error)
	units float64
	spent time.Duration
}

func (f *field) race(ctx context.Context, w workload) (rates, error) {
	var runners []*runner
	for _, c := range f.contenders {
		r := &runner{contender: c}
		for range w.connections {
			cl, err := c.open()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			defer cl.close()
			step, err := w.prepare(c, cl)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			r.steps = append(r.steps, step)
		}
		runners = append(runners, r)
	}

	results := rates{}
	for round := range 1 + *rounds { // the first warms up
		for i := range runners {
			r := runners[(round+i)%len(runners)]
			rate, err := r.takeTurn(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.name, err)
			}
			if round > 0 {
				results[r.name] = append(results[r.name], rate)
			}
		}
	}

	fmt.Printf("\n%s: %s\n", f.name, w.name)
	for _, r := range runners {
		fmt.Printf("  %-9s %7.0f %s/s  %5.2fx HAProxy", r.name, servers.Median(results[r.name]), w.unit, results.ratio(r.name, haproxy))
		if r.name != direct {
			fmt.Printf("  %5.0f µs of its CPU per %s", float64(r.spent.Microseconds())/r.units, w.unit)
		}
		fmt.Println()
	}
	return results, nil
}

func (r *runner) takeTurn(ctx context.Context) (rate float64, err error) {
	var group errgroup.Group
	done := make([]float64, len(r.steps))
	cpu, start := r.cpu(), time.Now()
	for i, step := range r.steps {
		group.Go(func() error {
			for time.Since(start) < *turn {
				units, err := step()
				if done[i] += units; err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err = group.Wait()
	var units float64
	for _, n := range done {
		units += n
	}
	r.units, r.spent = r.units+units, r.spent+r.cpu()-cpu
	return units / time.Since(start).Seconds(), err
}

// idleSessions is 10,000, or as many as the limit on descriptors lets a proxy hold.
func idleSessions() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return int(min(10_000, (max(limit.Max, 1024)-200)/2))
}

// idleMemory prints what each proxy holds for a session that has run a
// statement and fallen idle, and returns hivegate's figure in bytes.
func idleMemory(ctx context.Context) (each float64, err error) {
	fmt.Printf("\n%s: resident memory per idle session, with %d open\n", plain.name, idleSessions())
	for _, name := range []string{haproxy, decoding, hivegate} {
		if each, err = idleMemoryOf(ctx, name); err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
		fmt.Printf("  %-9s %7.1f KiB\n", name, each/1024)
	}
	return each, nil
}

func idleMemoryOf(ctx context.Context, name string) (float64, error) {
	f, err := newField(ctx, plain)
	defer f.stop()
	if err != nil {
		return 0, err
	}
	c, err := f.enter(ctx, name)
	if err != nil {
		return 0, err
	}
	before := c.resident()
	for range idleSessions() {
		cl, err := c.open()
		if err != nil {
			return 0, err
		}
		defer cl.socket.Close()
		if err := cmp.Or(cl.run(someStatement()), ctx.Err()); err != nil {
			return 0, err
		}
	}
	return (c.resident() - before) / float64(idleSessions()), nil
}
