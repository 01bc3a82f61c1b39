package tuning

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hivegate/policy/scope"
)

// Config is the tuning section of a policy.
type Config struct {
	Defaults bool `yaml:"defaults"` // apply the built-in defaults
	// ParallelMaxRunning is how many running statements fill the cluster: with
	// more, stages are not run in parallel. Zero means no limit.
	ParallelMaxRunning int       `yaml:"parallel_max_running"`
	Caps               Caps      `yaml:"caps"`
	Profiles           []Profile `yaml:"profiles"`
}

// DefaultConfig is the tuning that applies with no policy file.
func DefaultConfig() Config { return Config{Defaults: true, ParallelMaxRunning: 50} }

// Crowded reports whether that many running statements fill the cluster.
func (c Config) Crowded(running int) bool {
	return 0 < c.ParallelMaxRunning && c.ParallelMaxRunning < running
}

// Validate rejects a negative limit and profiles that cannot be told apart.
func (c Config) Validate() error {
	for i, p := range c.Profiles {
		if slices.ContainsFunc(c.Profiles[:i], func(q Profile) bool { return q.Name == p.Name }) {
			return fmt.Errorf("two profiles are named %q", p.Name)
		}
	}
	return notNegative("parallel_max_running", c.ParallelMaxRunning)
}

// Caps bound what users may ask for with SET. Zero means no bound.
type Caps struct {
	Memory   scope.Bytes `yaml:"memory"` // of one container
	VCPUs    int         `yaml:"vcpus"`
	Reducers int         `yaml:"reducers"`
}

// Validate rejects caps that nothing could run under.
func (c Caps) Validate() error {
	return cmp.Or(sized("memory", c.Memory, minContainer), notNegative("vcpus", c.VCPUs), notNegative("reducers", c.Reducers))
}

// Profile gives intents to the statements that it selects.
type Profile struct {
	Name        string `yaml:"name"`
	scope.Scope `yaml:",inline"`
	Statements  []Kind      `yaml:"statements"`
	MinInput    scope.Bytes `yaml:"min_input"`
	MaxInput    scope.Bytes `yaml:"max_input"`
	Intents     `yaml:",inline"`
	// Settings are raw keys. They beat the same profile's intents.
	Settings map[string]string `yaml:"settings"`
}

// Intents say what is wanted, whatever the engine. One that is nil or zero is
// left to a less specific profile, then to the built-in default.
type Intents struct {
	Parallel        *bool `yaml:"parallel"`
	ParallelThreads int   `yaml:"parallel_threads"`

	MergeFiles *bool       `yaml:"merge_files"`
	MergeSize  scope.Bytes `yaml:"merge_size"`  // of a merged file
	MergeBelow scope.Bytes `yaml:"merge_below"` // the average file size that starts a merge

	Vectorize       *bool       `yaml:"vectorize"`
	FetchTask       *bool       `yaml:"fetch_task"`
	FetchTaskSize   scope.Bytes `yaml:"fetch_task_size"` // the most input to read without a job
	Pushdown        *bool       `yaml:"pushdown"`
	MaterializeCTEs *bool       `yaml:"materialize_ctes"`

	MapAggregation             *bool   `yaml:"map_aggregation"`
	MapAggregationMemory       float64 `yaml:"map_aggregation_memory"`        // a share of the heap
	MapAggregationMinReduction float64 `yaml:"map_aggregation_min_reduction"` // give up above this many groups per row
	GroupBySkew                *bool   `yaml:"group_by_skew"`

	MapJoin       *bool       `yaml:"map_join"`
	MapJoinSize   scope.Bytes `yaml:"map_join_size"` // the most to broadcast
	BucketMapJoin *bool       `yaml:"bucket_map_join"`
	SkewJoin      *bool       `yaml:"skew_join"`
	SkewJoinRows  int         `yaml:"skew_join_rows"` // that make a key hot
	JoinOrder     *bool       `yaml:"join_order"`

	MapperSize   scope.Bytes `yaml:"mapper_size"`
	MaxMappers   int         `yaml:"max_mappers"`
	ReducerSize  scope.Bytes `yaml:"reducer_size"`
	MaxReducers  int         `yaml:"max_reducers"`
	AutoReducers *bool       `yaml:"auto_reducers"`

	Memory      scope.Bytes `yaml:"memory"`
	VCPUs       int         `yaml:"vcpus"`
	ReuseJVMs   *bool       `yaml:"reuse_jvms"`
	Speculation *bool       `yaml:"speculation"`
}

// builtIn is the profile beneath all others. It alone yields to a value that
// the site has set, and it holds only what keeps results and costs no time.
var builtIn = &Profile{Name: "default", Intents: Intents{
	Parallel:        new(true),
	ParallelThreads: 16,
	MergeFiles:      new(true),
	MergeSize:       512 * mib,
	Vectorize:       new(true),
	FetchTask:       new(true),
	Pushdown:        new(true),
	MapAggregation:  new(true),
	MapJoin:         new(true),
	JoinOrder:       new(true),
}}

const (
	kib = 1 << 10
	mib = 1 << 20

	minContainer = 256 * mib
)

// Validate rejects what would break the statements that the profile selects.
func (p Profile) Validate() error {
	switch {
	case p.Name == "" || p.Name == builtIn.Name || p.Name == capSource:
		return fmt.Errorf("a profile needs a name, other than %s and %s", builtIn.Name, capSource)
	case p.Statements != nil && len(p.Statements) == 0:
		return errors.New("statements is empty; name some, or remove the key to mean all")
	case p.MaxInput > 0 && p.MinInput > p.MaxInput:
		return fmt.Errorf("min_input (%s) is above max_input (%s), so the profile selects nothing", p.MinInput, p.MaxInput)
	case isOn(p.GroupBySkew) && len(p.Tables) == 0:
		return errors.New("group_by_skew can lose rows when a task is retried, so its profile must name the tables that need it")
	}
	for _, key := range slices.Sorted(maps.Keys(p.Settings)) {
		if err := validSetting(key, p.Settings[key]); err != nil {
			return err
		}
		if _, twice := p.Settings[Canonical(key)]; twice && Canonical(key) != key {
			return fmt.Errorf("settings: %s and %s are one setting", key, Canonical(key))
		}
	}
	return cmp.Or(
		sized("memory", p.Memory, minContainer),
		sized("merge_size", p.MergeSize, mib),
		sized("mapper_size", p.MapperSize, 64*kib),
		sized("reducer_size", p.ReducerSize, 64*kib),
		share("map_aggregation_memory", p.MapAggregationMemory),
		share("map_aggregation_min_reduction", p.MapAggregationMinReduction),
		notNegative("parallel_threads", p.ParallelThreads),
		notNegative("skew_join_rows", p.SkewJoinRows),
		notNegative("max_mappers", p.MaxMappers),
		notNegative("max_reducers", p.MaxReducers),
		notNegative("vcpus", p.VCPUs),
	)
}

// validSetting admits a raw key only if `SET key=value` means just that.
func validSetting(key, value string) error {
	switch {
	case key == "" || strings.ContainsAny(key, "=:;$ \t\r\n"):
		return fmt.Errorf("settings: %q is not a bare key such as tez.queue.name", key)
	case strings.ContainsAny(value, "\r\n") || strings.Contains(value, "${"):
		return fmt.Errorf("settings: the value of %s may hold neither a line break nor a variable", key)
	case Canonical(key) == EngineKey:
		return fmt.Errorf("settings: %s decides which keys apply, so a profile cannot set it; lock it instead", key)
	}
	if problem := malformed(key, value); problem != "" {
		return errors.New("settings: " + problem)
	}
	return nil
}

// sized catches a size written without its unit, as in `memory: 4096`.
func sized(key string, size, least scope.Bytes) error {
	if size != 0 && size < least {
		return fmt.Errorf("%s is %s, and must be at least %s; write the unit, as in 2 GiB", key, size, least)
	}
	return nil
}

func share(key string, value float64) error {
	if value >= 0 && value <= 1 {
		return nil
	}
	return fmt.Errorf("%s is %v, and must lie between 0 and 1", key, value)
}

func notNegative(key string, n int) error {
	if n < 0 {
		return fmt.Errorf("%s cannot be negative", key)
	}
	return nil
}

func isOn(intent *bool) bool { return intent != nil && *intent }

// selects reports whether the profile applies. A statement whose input size is
// unknown matches no bound on size.
func (p *Profile) selects(c scope.Client, s *Statement) bool {
	if !p.Includes(c) || len(p.Statements) > 0 && !slices.Contains(p.Statements, s.Kind) || !s.touches(p.What) {
		return false
	}
	if p.MinInput == 0 && p.MaxInput == 0 {
		return true
	}
	input, known := s.input()
	return known && input >= int64(p.MinInput) && (p.MaxInput == 0 || input <= int64(p.MaxInput))
}
